bridge: mileage bridge
worker: mileage worker
beat: mileage beat
flower: mileage flower
gateway: mileage gateway
latest: mileage latest
web: mileage serve
