CREATE TABLE `mileage_binding` (
  `phone` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `valid_from` date NOT NULL,
  `vin` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `plate` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `device_id` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  PRIMARY KEY (`phone`,`valid_from`),
  KEY `mileage_binding_vin` (`vin`,`valid_from`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_binding VALUES ('13900000009', '2000-01-01', 'bound-van', '浙A00009', '');
CREATE TABLE `mileage_cell` (
  `stat_date` date NOT NULL,
  `cell` varchar(7) COLLATE utf8mb4_bin NOT NULL,
  `hour` smallint NOT NULL,
  `passes` bigint NOT NULL,
  `speed_sum` bigint NOT NULL,
  `square_sum` bigint NOT NULL,
  `lat` double NOT NULL,
  `lon` double NOT NULL,
  PRIMARY KEY (`stat_date`,`cell`,`hour`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_cell VALUES ('2026-06-01', 'wtm6dtm', 23, 1, 600, 360000, 30.000228881835938e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-01', 'wtm6dwv', 23, 1, 600, 360000, 30.008468627929688e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-01', 'wtm6f8t', 23, 1, 600, 360000, 30.018081665039062e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-01', 'wtm6fev', 23, 1, 600, 360000, 30.035934448242188e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-01', 'wtm6ftt', 23, 1, 600, 360000, 30.045547485351562e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-01', 'wtm6fxj', 23, 1, 600, 360000, 30.053787231445312e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-01', 'wtm748v', 23, 1, 600, 360000, 30.063400268554688e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-02', 'wtm6dtm', 12, 2, 643, 361849, 30.000228881835938e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-02', 'wtm6dwv', 12, 1, 600, 360000, 30.008468627929688e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-02', 'wtm6f8t', 12, 1, 600, 360000, 30.018081665039062e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-02', 'wtm6fdj', 12, 1, 600, 360000, 30.026321411132812e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-02', 'wtm6fev', 12, 1, 600, 360000, 30.035934448242188e0, 120.00022888183594e0);
INSERT INTO mileage_cell VALUES ('2026-06-02', 'wtm6ftt', 12, 1, 600, 360000, 30.045547485351562e0, 120.00022888183594e0);
CREATE TABLE `mileage_day` (
  `stat_date` date NOT NULL,
  `source` varchar(24) COLLATE utf8mb4_bin NOT NULL,
  `vehicle_key` varchar(64) COLLATE utf8mb4_bin NOT NULL,
  `counted_in` varchar(64) COLLATE utf8mb4_bin DEFAULT NULL,
  `distance_m` bigint NOT NULL,
  `odometer_m` bigint NOT NULL,
  `gps_m` bigint NOT NULL,
  `guessed_m` bigint NOT NULL,
  `carried_m` bigint NOT NULL,
  `driving_s` int NOT NULL,
  `points` int NOT NULL,
  `flags` int NOT NULL,
  `first_reading_m` bigint DEFAULT NULL,
  `last_reading_m` bigint DEFAULT NULL,
  `last_ms` bigint NOT NULL,
  `lat_e7` int DEFAULT NULL,
  `lon_e7` int DEFAULT NULL,
  `rules_id` varchar(16) COLLATE utf8mb4_bin NOT NULL,
  `edges` smallint NOT NULL,
  `track_state` smallint NOT NULL,
  `written_s` bigint NOT NULL,
  `token` bigint NOT NULL,
  `state` blob NOT NULL,
  PRIMARY KEY (`stat_date`,`source`,`vehicle_key`),
  KEY `mileage_day_upkeep` (`track_state`,`stat_date`),
  KEY `mileage_day_vehicle` (`vehicle_key`,`source`,`stat_date`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_day VALUES ('2026-06-01', 'jt808', 'van', NULL, 8000, 8000, 0, 0, 0, 420, 7, 0, 1000000, 1007000, 1780329540000, 300629524, 1200000000, 'v1-96aca234', 2, 0, 1798366247, 271290558600237217, x'019fab76312d3936616361323334cf03c3d1536048d0a1a00107cf0000019e83e8e9a0ce6b30e427009dcf0000019e83e2810096cf0000019e83e8e9a0ce11eb3e14ce47868c00cdea60ce000f5d98c0cf00000001a13b7af3cf00000001a13b8600cd1b58ce000f5d98cf0000019e83e8e9a0070000000000c09097dc00119396cf0000019e83e28100ce11e1a300ce47868c00cdea60ce000f4240c0c3c296cf0000019e83e8e9a0ce11eb3e14ce47868c00cdea60ce000f5d98c096cf0000019e83e8e9a0ce11eb3e14ce47868c00cdea60ce000f5d98c0cf0000019e83e8e9a0c3c200c0ce006acfc00000000107000000dc001293ce000f4240cf0000019e83e281009601000000000093ce000f4240cf0000019e83e281009601000000000093ce000f5d98cf0000019e83e8e9a09607ce006acfc00000000193ce000f5d98cf0000019e83e8e9a09607ce006acfc000000001c0c2cd0fa0ce003d0900c000cb3ff0000000000000c2c09400000000000000c00707cf0000019e83e28100cf0000019e83e8e9a0ce000668a0c09394ce000f4240000000c3cf0000019e83e9d400c0');
INSERT INTO mileage_day VALUES ('2026-06-02', 'jt808', 'bound-van', NULL, 10000, 0, 10000, 0, 0, 600, 11, 0, NULL, NULL, 1780373400000, 300899320, 1200000000, 'v1-96aca234', 1, 0, 1798366252, 271290558600237217, x'019fab76312d3936616361323334cf03c3d1536048d0a1a0000000ce6b30e42c00c0c091b16a743830383a313339303030303030303997dc00119396cf0000019e867d0200ce11e1a300ce47868c00cdea60c0c0c3c296cf0000019e868629c0ce11ef5bf8ce47868c00cdea60c0c096cf0000019e868629c0ce11ef5bf8ce47868c00cdea60c0c0cf0000019e868629c0c3c200c0ce00989680000000000b000000c00b0bcf0000019e867d0200cf0000019e868629c0ce000927c0c0c0c0');
INSERT INTO mileage_day VALUES ('2026-06-02', 'jt808', 'jt808:13900000009', 'bound-van', 0, 0, 0, 0, 0, 0, 0, 256, NULL, NULL, 0, NULL, NULL, 'v1-96aca234', 0, 1, 1798366252, 271290558600237217, x'019fab76312d3936616361323334cf03c3d1536048d0a1ab3133393030303030303039020bcf0000019e868629c0ce6b30e42c019dcf0000019e867d020096cf0000019e868629c0ce11ef5bf8ce47868c00cdea60c0c0cf00000002540bd438cf00000002540be400c0c0000b0000000000a9626f756e642d76616e9097dc0011c0c0c000c2c200c0000000000000000000c00000000000c0c0c0');
INSERT INTO mileage_day VALUES ('2026-06-02', 'jt808', 'parked', NULL, 708, 0, 708, 0, 0, 590, 60, 0, NULL, NULL, 1780373390000, 300001079, 1200000000, 'v1-96aca234', 1, 0, 1798366247, 9043388999361614321, x'019fab76312d3936616361323334cf7d809261889fd1f1a0013ccf0000019e868602b0ce6b30e427009dcf0000019e867d020096cf0000019e868602b0ce11e1a737ce47868c00cd0fa0c0c0ce2a31604fce2712fbddc0c0003c0000000000c09097dc00119396cf0000019e867d0200ce11e1a300ce47868c00cd0fa0c0c0c3c296cf0000019e868602b0ce11e1a737ce47868c00cd0fa0c0c096cf0000019e868602b0ce11e1a737ce47868c00cd0fa0c0c0cf0000019e868602b0c3c200c0ce000acd2a000000003c000000c03c3ccf0000019e867d0200cf0000019e868602b0ce000900b0c0c0c0');
INSERT INTO mileage_day VALUES ('2026-06-02', 'jt808', 'van', NULL, 9000, 9000, 0, 0, 0, 540, 10, 0, 1008000, 1017000, 1780330140000, 301528845, 1200000000, 'v1-96aca234', 2, 1, 1798366253, 3549802929176045646, x'019fab76312d3936616361323334cf31436ef4d82de84ea0020acf0000019e83f21160ce6b30e42d019dcf0000019e83e9d40096cf0000019e83f21160ce11f8f70dce47868c00cdea60ce000f84a8c0cf000000021871373bcf0000000218711a00cd2328ce000f84a8cf0000019e83f21160090000010000c09097dc00119396cf0000019e83e9d400ce11ec9d60ce47868c00cdea60ce000f6180c0c3c296cf0000019e83f21160ce11f8f70dce47868c00cdea60ce000f84a8c096cf0000019e83f21160ce11f8f70dce47868c00cdea60ce000f84a8c0cf0000019e83f21160c3c200c0ce0089544b000000000a000000dc001293ce000f6180cf0000019e83e9d4009601000000000093ce000f6180cf0000019e83e9d4009601000000000093ce000f84a8cf0000019e83f21160960ace0089544b0000000093ce000f84a8cf0000019e83f21160960ace0089544b00000000c0c20000c000cb3ff0000000000000c2c09400000000000000c00a0acf0000019e83e9d400cf0000019e83f21160ce00083d60939400000000c3cf0000019e83e8e9a0c097dc00119396cf0000019e83e9d400ce11ec9d60ce47868c00cdea60ce000f6180c0c3c296cf0000019e83ed7d80ce11f21a90ce47868c00cdea60ce000f7120c096cf0000019e83ed7d80ce11f21a90ce47868c00cdea60ce000f7120c0cf0000019e83ed7d80c3c200c0ce003d09000000000005000000dc001293ce000f6180cf0000019e83e9d4009601000000000093ce000f6180cf0000019e83e9d4009601000000000093ce000f7120cf0000019e83ed7d809605ce003d09000000000093ce000f7120cf0000019e83ed7d809605ce003d090000000000c0c20000c000cb3ff0000000000000c2c09400000000000000c00505cf0000019e83e9d400cf0000019e83ed7d80ce0003a980');
CREATE TABLE `mileage_fast_pass` (
  `stat_date` date NOT NULL,
  `source` varchar(24) COLLATE utf8mb4_bin NOT NULL,
  `vehicle_key` varchar(64) COLLATE utf8mb4_bin NOT NULL,
  `time_ms` bigint NOT NULL,
  `cell` varchar(7) COLLATE utf8mb4_bin NOT NULL,
  `speed_kmh` double NOT NULL,
  `usual_kmh` double NOT NULL,
  `history` bigint NOT NULL,
  PRIMARY KEY (`stat_date`,`source`,`vehicle_key`,`time_ms`,`cell`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `mileage_import` (
  `id` int NOT NULL AUTO_INCREMENT,
  `source` varchar(24) COLLATE utf8mb4_bin NOT NULL,
  `input` varchar(255) COLLATE utf8mb4_bin NOT NULL,
  `from_ms` bigint DEFAULT NULL,
  `until_ms` bigint DEFAULT NULL,
  `status` varchar(16) COLLATE utf8mb4_bin NOT NULL,
  `started_ms` bigint NOT NULL,
  `new` bigint NOT NULL,
  `repeated` bigint NOT NULL,
  `out_of_scope` bigint NOT NULL,
  `rejected` bigint NOT NULL,
  `job` varchar(64) COLLATE utf8mb4_bin DEFAULT NULL,
  `watermark` varchar(255) COLLATE utf8mb4_bin DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `mileage_import_job` (`job`,`id`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_import VALUES (1, 'jt808', 'in/1-compacted.csv', NULL, NULL, 'done', 1798366247876, 73, 0, 0, 0, NULL, NULL);
INSERT INTO mileage_import VALUES (2, 'jt808', 'in/2-loose.csv', NULL, NULL, 'done', 1798366252165, 14, 0, 0, 0, NULL, NULL);
INSERT INTO mileage_import VALUES (3, 'jt808', 'in/3-late.csv', NULL, NULL, 'done', 1798366253525, 1, 0, 0, 0, NULL, NULL);
CREATE TABLE `mileage_location` (
  `vin` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `plate` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `latitude` double DEFAULT NULL,
  `longitude` double DEFAULT NULL,
  `speed_kmh` double DEFAULT NULL,
  `total_mileage_km` double DEFAULT NULL,
  `soc_percent` smallint DEFAULT NULL,
  `event_time` datetime(3) NOT NULL,
  `event_time_ms` bigint NOT NULL,
  PRIMARY KEY (`vin`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_location VALUES ('LSMDEM00000000001', '', 30.3056e0, 120.133541e0, 82.2e0, 160546.8e0, 80, '2026-12-27 18:10:52', 1798366252000);
CREATE TABLE `mileage_meta` (
  `name` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `value` varchar(255) COLLATE utf8mb4_bin NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_meta VALUES ('timezone', 'Asia/Shanghai');
CREATE TABLE `mileage_passes` (
  `stat_date` date NOT NULL,
  `source` varchar(24) COLLATE utf8mb4_bin NOT NULL,
  `vehicle_key` varchar(64) COLLATE utf8mb4_bin NOT NULL,
  `token` bigint NOT NULL,
  `built_s` bigint NOT NULL,
  `judged` tinyint(1) NOT NULL,
  `data` mediumblob NOT NULL,
  PRIMARY KEY (`stat_date`,`source`,`vehicle_key`),
  KEY `mileage_passes_judged` (`judged`,`built_s`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_passes VALUES ('2026-06-01', 'jt808', 'van', 224940449852985687, 1798366247, 1, x'01789c9b3e65797949ae594a49ee790606c679cd8f1a19ce961a9c658a808a979741c41f67279c7d9500174fb32881883f093d708e81317e02422615aae39956039a4c0954cf7391072866556441c5ff3b20899b9b58404d7af17201c44d006e7a4bd2');
INSERT INTO mileage_passes VALUES ('2026-06-02', 'jt808', 'jt808:13900000009', 2871900808405520647, 1798366247, 1, x'01789c9b3665797949ae594a49ee790606c6796db54c0c674b0dce324540c5cbcba0e26f12cebe4a808ba7599440c4ebae1d40114fc98288d71f5440114f859ad3b0ba0145bc046a4ee3d407107b01f9363ff7');
INSERT INTO mileage_passes VALUES ('2026-06-02', 'jt808', 'parked', 224940449852985687, 1798366247, 1, x'01789c9b3865797949ae594a49ee790606c6796db54c0ce718381936680300841e08c5');
CREATE TABLE `mileage_registration` (
  `phone` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `device_id` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `plate` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `auth_code` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `vin_matched` tinyint(1) NOT NULL,
  `first_seen_at` datetime(3) NOT NULL,
  `last_seen_at` datetime(3) NOT NULL,
  PRIMARY KEY (`phone`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `mileage_rules` (
  `id` varchar(16) COLLATE utf8mb4_bin NOT NULL,
  `thresholds` text COLLATE utf8mb4_bin NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_rules VALUES ('v1-96aca234', '{\"max_gap_s\":300.0,\"max_speed_kmh\":200.0,\"max_sustained_kmh\":130.0,\"drift_speed_kmh\":2.0,\"parked_radius_m\":100.0,\"detour_factor\":1.3,\"odometer_step_km\":1.0,\"odometer_leg_km\":10.0,\"odometer_tolerance\":0.25,\"odometer_flag_above\":0.07,\"odometer_settle_s\":300.0}');
CREATE TABLE `mileage_schema_version` (
  `version_num` varchar(32) NOT NULL,
  PRIMARY KEY (`version_num`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO mileage_schema_version VALUES ('0004');
CREATE TABLE `mileage_snapshot` (
  `protocol` varchar(24) COLLATE utf8mb4_bin NOT NULL,
  `vin` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `plate` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `event_time` datetime(3) NOT NULL,
  `received_at` datetime(3) NOT NULL,
  `event_time_ms` bigint NOT NULL,
  PRIMARY KEY (`protocol`,`vin`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_snapshot VALUES ('GB32960', 'LSMDEM00000000001', '', '2026-12-27 18:10:52', '2026-12-27 18:11:02.465000', 1798366252000);
CREATE TABLE `mileage_standing` (
  `vehicle_key` varchar(64) COLLATE utf8mb4_bin NOT NULL,
  `source` varchar(24) COLLATE utf8mb4_bin NOT NULL,
  `stat_date` date NOT NULL,
  `earlier_m` bigint NOT NULL,
  `plate` varchar(32) COLLATE utf8mb4_bin NOT NULL,
  `lat_e7` int DEFAULT NULL,
  `lon_e7` int DEFAULT NULL,
  PRIMARY KEY (`vehicle_key`,`source`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_standing VALUES ('bound-van', 'jt808', '2026-06-02', 0, '浙A00009', 300449660, 1200000000);
INSERT INTO mileage_standing VALUES ('parked', 'jt808', '2026-06-02', 0, '', 300001079, 1200000000);
INSERT INTO mileage_standing VALUES ('van', 'jt808', '2026-06-02', 8000, '', 301528845, 1200000000);
CREATE TABLE `mileage_track` (
  `stat_date` date NOT NULL,
  `source` varchar(24) COLLATE utf8mb4_bin NOT NULL,
  `vehicle_key` varchar(64) COLLATE utf8mb4_bin NOT NULL,
  `last_ms` bigint NOT NULL,
  `seq` int NOT NULL,
  `first_ms` bigint NOT NULL,
  `data` mediumblob NOT NULL,
  PRIMARY KEY (`stat_date`,`source`,`vehicle_key`,`last_ms`,`seq`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_track VALUES ('2026-06-01', 'jt808', 'van', 1780329540000, 0, 1780329120000, x'0278da9b36e9ecab84e9e7188f1cbac1c8c8c4c8c8388965fa39968a8c0367c32f83d0fa655046f8e549e7dcdb7a18a633328001581f9ccdfc623a10434d609c7e000200c2aa283b');
INSERT INTO mileage_track VALUES ('2026-06-02', 'jt808', 'jt808:13900000009', 1780373100000, 0, 1780372800000, x'0278da9b36e9ecab8469e7188f1cddc008029358a69d63a9c8387036fc32329a74cebdad87611a23030880b540998cd30e80019c010013e22636');
INSERT INTO mileage_track VALUES ('2026-06-02', 'jt808', 'jt808:13900000009', 1780373400000, 1, 1780373160000, x'019596cf0000019e86828040ce11e9dec8ce47868c00cdea60c0c096cf0000019e86836aa0ce11eb3e14ce47868c00cdea60c0c096cf0000019e86845500ce11ec9d60ce47868c00cdea60c0c096cf0000019e86853f60ce11edfcacce47868c00cdea60c0c096cf0000019e868629c0ce11ef5bf8ce47868c00cdea60c0c0');
INSERT INTO mileage_track VALUES ('2026-06-02', 'jt808', 'parked', 1780373390000, 0, 1780372800000, x'0278da9b36e9acbac01d069b735c73162930920f2631820c117cb898e12c8bf9c5df27871039e99c7b5b0f03d0f98c0ce4834967f917506a0428080f5000283600003ae2d7e4');
INSERT INTO mileage_track VALUES ('2026-06-02', 'jt808', 'van', 1780329960000, 1, 1780329960000, x'019196cf0000019e83ef5240ce11f4d929ce47868c00cdea60ce000f78f0c0');
INSERT INTO mileage_track VALUES ('2026-06-02', 'jt808', 'van', 1780330140000, 0, 1780329600000, x'019996cf0000019e83e9d400ce11ec9d60ce47868c00cdea60ce000f6180c096cf0000019e83eabe60ce11edfcacce47868c00cdea60ce000f6568c096cf0000019e83eba8c0ce11ef5bf8ce47868c00cdea60ce000f6950c096cf0000019e83ec9320ce11f0bb44ce47868c00cdea60ce000f6d38c096cf0000019e83ed7d80ce11f21a90ce47868c00cdea60ce000f7120c096cf0000019e83ee67e0ce11f379dcce47868c00cdea60ce000f7508c096cf0000019e83f03ca0ce11f63875ce47868c00cdea60ce000f7cd8c096cf0000019e83f12700ce11f797c1ce47868c00cdea60ce000f80c0c096cf0000019e83f21160ce11f8f70dce47868c00cdea60ce000f84a8c0');
CREATE TABLE `mileage_vehicle` (
  `folded_key` varchar(128) COLLATE utf8mb4_bin NOT NULL,
  `vehicle_key` varchar(64) COLLATE utf8mb4_bin NOT NULL,
  PRIMARY KEY (`folded_key`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO mileage_vehicle VALUES ('BOUND-VAN', 'bound-van');
INSERT INTO mileage_vehicle VALUES ('JT808:13900000009', 'jt808:13900000009');
INSERT INTO mileage_vehicle VALUES ('PARKED', 'parked');
INSERT INTO mileage_vehicle VALUES ('VAN', 'van');
CREATE TABLE `vehicle_daily_mileage_jt808` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `stat_date` date NOT NULL,
  `vehicle_key` varchar(64) COLLATE utf8mb4_bin NOT NULL,
  `vin` varchar(32) COLLATE utf8mb4_bin NOT NULL DEFAULT '',
  `phone` varchar(32) COLLATE utf8mb4_bin NOT NULL DEFAULT '',
  `first_event_time` datetime(3) DEFAULT NULL,
  `last_event_time` datetime(3) DEFAULT NULL,
  `gps_mileage_km` decimal(12,3) NOT NULL DEFAULT '0.000',
  `speed_integral_km` decimal(12,3) NOT NULL DEFAULT '0.000',
  `odometer_mileage_km` decimal(12,3) DEFAULT NULL,
  `accepted_points` int NOT NULL DEFAULT '0',
  `bad_jump_segments` int NOT NULL DEFAULT '0',
  `long_gap_segments` int NOT NULL DEFAULT '0',
  `out_of_order_points` int NOT NULL DEFAULT '0',
  `odometer_anomalies` int NOT NULL DEFAULT '0',
  `data_quality` varchar(16) COLLATE utf8mb4_bin NOT NULL DEFAULT 'PARTIAL',
  `updated_at` datetime NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (`id`),
  UNIQUE KEY `uk_jt808_daily_mileage` (`stat_date`,`vehicle_key`),
  KEY `idx_jt808_daily_mileage_vin_date` (`vin`,`stat_date`),
  KEY `idx_jt808_daily_mileage_phone_date` (`phone`,`stat_date`)
) ENGINE=InnoDB AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO vehicle_daily_mileage_jt808 VALUES (1, '2026-06-01', 'van', 'van', '', '2026-06-01 23:52:00', '2026-06-01 23:59:00', 7.000, 7.000, 7.000, 7, 0, 0, 0, 0, 'GOOD', '2026-12-27 10:10:47');
INSERT INTO vehicle_daily_mileage_jt808 VALUES (2, '2026-06-02', 'jt808:13900000009', '', '13900000009', '2026-06-02 12:00:00', '2026-06-02 12:10:00', 10.000, 10.000, NULL, 11, 0, 0, 0, 0, 'PARTIAL', '2026-12-27 10:10:52');
INSERT INTO vehicle_daily_mileage_jt808 VALUES (3, '2026-06-02', 'parked', 'parked', '', '2026-06-02 12:00:00', '2026-06-02 12:09:50', 0.708, 0.656, NULL, 60, 0, 0, 0, 0, 'GOOD', '2026-12-27 10:10:47');
INSERT INTO vehicle_daily_mileage_jt808 VALUES (4, '2026-06-02', 'van', 'van', '', '2026-06-02 00:00:00', '2026-06-02 00:09:00', 9.000, 9.000, 9.000, 9, 0, 0, 1, 0, 'GOOD', '2026-12-27 10:10:53');
CREATE VIEW `jt808_registration` AS select `mileage_registration`.`phone` AS `phone`,`mileage_registration`.`device_id` AS `device_id`,`mileage_registration`.`plate` AS `plate`,`mileage_registration`.`auth_code` AS `auth_code`,`mileage_registration`.`vin_matched` AS `vin_matched`,`mileage_registration`.`first_seen_at` AS `first_seen_at`,`mileage_registration`.`last_seen_at` AS `last_seen_at` from `mileage_registration`;
CREATE VIEW `vehicle_daily_mileage` AS select `mileage_day`.`vehicle_key` AS `vin`,`mileage_day`.`stat_date` AS `stat_date`,upper(`mileage_day`.`source`) AS `protocol`,round((`mileage_day`.`distance_m` / 1000.0),3) AS `distance_km`,round((`mileage_day`.`first_reading_m` / 1000.0),3) AS `first_odometer_km`,round((`mileage_day`.`last_reading_m` / 1000.0),3) AS `last_odometer_km` from `mileage_day` where (substr(`mileage_day`.`vehicle_key`,1,6) <> 'jt808:');
CREATE VIEW `vehicle_identity_binding` AS select `mileage_binding`.`vin` AS `vin`,`mileage_binding`.`plate` AS `plate`,`mileage_binding`.`phone` AS `phone`,`mileage_binding`.`device_id` AS `device_id`,`mileage_binding`.`valid_from` AS `valid_from` from `mileage_binding`;
CREATE VIEW `vehicle_realtime_location` AS select `mileage_location`.`vin` AS `vin`,`mileage_location`.`plate` AS `plate`,`mileage_location`.`latitude` AS `latitude`,`mileage_location`.`longitude` AS `longitude`,`mileage_location`.`speed_kmh` AS `speed_kmh`,`mileage_location`.`total_mileage_km` AS `total_mileage_km`,`mileage_location`.`soc_percent` AS `soc_percent`,`mileage_location`.`event_time` AS `event_time` from `mileage_location`;
CREATE VIEW `vehicle_realtime_snapshot` AS select `mileage_snapshot`.`protocol` AS `protocol`,`mileage_snapshot`.`vin` AS `vin`,`mileage_snapshot`.`plate` AS `plate`,`mileage_snapshot`.`event_time` AS `event_time`,`mileage_snapshot`.`received_at` AS `received_at` from `mileage_snapshot`;
