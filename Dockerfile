FROM python:3.12-slim
WORKDIR /src
COPY pyproject.toml README.md ./
COPY mileage mileage
COPY workers workers
RUN pip install --no-cache-dir '.[registry]' && useradd --create-home mileage
USER mileage
WORKDIR /home/mileage
CMD ["mileage", "--help"]
