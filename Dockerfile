FROM python:3.12 AS build
WORKDIR /src
COPY pyproject.toml README.md hatch_build.py ./
COPY mileage mileage
COPY workers workers
RUN python -m venv /opt/mileage && /opt/mileage/bin/pip install --no-cache-dir '.[registry,nats]'

FROM python:3.12-slim
RUN apt-get update && apt-get install -y --no-install-recommends fonts-wqy-microhei && rm -r /var/lib/apt/lists
COPY --from=build /opt/mileage /opt/mileage
ENV PATH="/opt/mileage/bin:$PATH"
RUN useradd --create-home mileage
USER mileage
WORKDIR /home/mileage
CMD ["mileage", "--help"]
