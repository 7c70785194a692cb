-- The queries of a tachograph import. They fit the sample database, which is our own and no vendor's.
-- Copy this file, write each query for your database, and name the copy in TACHOGRAPH_QUERIES_FILE.
-- docs/tachograph.md lists the columns. Each query is used as a subquery, so give it no ORDER BY.

-- name: Organisations
SELECT ID AS id, Name AS name, ParentID AS parent, ValidFrom AS valid_from, ValidUntil AS valid_until FROM Organisation

-- name: Vehicles
SELECT VIN AS vin, Plate AS plate, PlateNation AS nation, OrganisationID AS organisation,
       ValidFrom AS valid_from, ValidUntil AS valid_until
FROM Vehicle

-- name: Drivers
SELECT ID AS id, Name AS name, OrganisationID AS organisation, ValidFrom AS valid_from, ValidUntil AS valid_until
FROM Driver

-- name: Cards
SELECT DriverID AS driver, CardNumber AS number, CardNation AS nation, ValidFrom AS valid_from, ValidUntil AS valid_until
FROM Card

-- name: VUActivity
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, VIN AS vin, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       EndTime AS ended_at, Activity AS activity, Slot AS card_slot
FROM VUActivity

-- name: CardActivity
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       EndTime AS ended_at, Activity AS activity, Slot AS card_slot
FROM CardActivity

-- name: IWCycle
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, VIN AS vin, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       EndTime AS ended_at, Slot AS card_slot, Odometer AS odometer_km, EndOdometer AS end_odometer_km
FROM IWCycle

-- name: CardVehiclesUsed
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       EndTime AS ended_at, Slot AS card_slot, Odometer AS odometer_km, EndOdometer AS end_odometer_km
FROM CardVehiclesUsed

-- name: VUPlaces
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, VIN AS vin, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       Latitude AS latitude, Longitude AS longitude, Odometer AS odometer_km, Country AS country
FROM VUPlaces

-- name: CardPlaces
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       Latitude AS latitude, Longitude AS longitude, Odometer AS odometer_km, Country AS country
FROM CardPlaces

-- name: VULoadUnload
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, VIN AS vin, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       Latitude AS latitude, Longitude AS longitude, Odometer AS odometer_km, Operation AS operation
FROM VULoadUnload

-- name: CardLoadUnload
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       Latitude AS latitude, Longitude AS longitude, Odometer AS odometer_km, Operation AS operation
FROM CardLoadUnload

-- name: VUGnssAccumulatedDriving
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, VIN AS vin, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       Latitude AS latitude, Longitude AS longitude, Odometer AS odometer_km
FROM VUGnssAccumulatedDriving

-- name: CardGnssAccumulatedDriving
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       Latitude AS latitude, Longitude AS longitude, Odometer AS odometer_km
FROM CardGnssAccumulatedDriving

-- name: VUBorderCrossing
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, VIN AS vin, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       Latitude AS latitude, Longitude AS longitude, Odometer AS odometer_km,
       CountryLeft AS country_left, CountryEntered AS country_entered
FROM VUBorderCrossing

-- name: CardBorderCrossing
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       Latitude AS latitude, Longitude AS longitude, Odometer AS odometer_km,
       CountryLeft AS country_left, CountryEntered AS country_entered
FROM CardBorderCrossing

-- name: VUSpecificCondition
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, VIN AS vin, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       EndTime AS ended_at, ConditionType AS condition_type
FROM VUSpecificCondition

-- name: CardSpecificCondition
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       EndTime AS ended_at, ConditionType AS condition_type
FROM CardSpecificCondition

-- name: SpeedingEvents
SELECT ID AS id, DownloadID AS download, StartTime AS occurred_at, VIN AS vin, Plate AS plate, PlateNation AS plate_nation,
       CardNumber AS card_number, CardNation AS card_nation,
       EndTime AS ended_at, MaxSpeed AS max_speed_kmh, AverageSpeed AS average_speed_kmh
FROM SpeedingEvents
