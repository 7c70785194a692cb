import com.google.protobuf.CodedInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.*;
import java.time.*;
import java.util.*;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.*;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.*;

/** The segment rules on Kafka Streams: a cached state store, two threads, and batched JDBC upserts. */
public class Peer implements Processor<byte[], byte[], Void, Void> {
  static final int FIRST = 0, LAST = 1, LAT = 2, LON = 3, SPEED = 4, GPS = 5, INTEGRAL = 6, ODOMETER = 7, READING = 8,
      READ_AT = 9, ACCEPTED = 10, JUMPS = 11, GAPS = 12, LATE = 13, ANOMALIES = 14;
  static final Map<String, String> ENV = System.getenv();
  static volatile boolean begun;

  static class Event {
    String vin = "", phone = "";
    long time;
    double lat, lon, speed, reading;
  }

  record Changed(LocalDate date, Event event, double[] day) {}

  final Map<String, Changed> changed = new HashMap<>();
  KeyValueStore<String, byte[]> store;
  Connection database;
  long oldest;

  public void init(ProcessorContext<Void, Void> context) {
    store = context.getStateStore("days");
    Duration every = Duration.ofMillis(Long.parseLong(ENV.get("PEER_FLUSH_MS")));
    context.schedule(every, PunctuationType.WALL_CLOCK_TIME, now -> flush());
  }

  public void process(Record<byte[], byte[]> record) {
    if (!begun) {
      begun = true;
      System.out.printf(Locale.ROOT, "FIRST %.3f%n", System.currentTimeMillis() / 1000.0);
    }
    Event event = parse(record.value());
    long date = (event.time + 28_800_000) / 86_400_000;
    String key = date + ":" + (event.vin.isEmpty() ? event.phone : event.vin);
    byte[] stored = store.get(key);
    double[] day = new double[15];
    if (stored != null) ByteBuffer.wrap(stored).asDoubleBuffer().get(day);
    fold(day, event);
    ByteBuffer bytes = ByteBuffer.allocate(120);
    bytes.asDoubleBuffer().put(day);
    store.put(key, bytes.array());
    if (changed.isEmpty()) oldest = System.currentTimeMillis();
    changed.put(key, new Changed(LocalDate.ofEpochDay(date), event, day));
  }

  static Event parse(byte[] value) {
    Event event = new Event();
    try {
      CodedInputStream in = CodedInputStream.newInstance(value);
      for (int tag; (tag = in.readTag()) != 0; ) {
        switch (tag) {
          case 3 << 3 | 2 -> event.vin = in.readString();
          case 4 << 3 | 2 -> event.phone = in.readString();
          case 5 << 3 -> event.time = in.readInt64();
          case 7 << 3 | 2 -> in.readRawVarint32(); // step into the snapshot, whose doubles have tags of their own
          case 1 << 3 | 1 -> event.lon = in.readDouble();
          case 2 << 3 | 1 -> event.lat = in.readDouble();
          case 3 << 3 | 1 -> event.speed = in.readDouble();
          case 5 << 3 | 1 -> event.reading = in.readDouble();
          default -> in.skipField(tag);
        }
      }
    } catch (IOException error) {
      throw new IllegalArgumentException(error);
    }
    return event;
  }

  static void fold(double[] day, Event at) {
    double seconds = (at.time - day[LAST]) / 1000;
    if (day[ACCEPTED] == 0) day[FIRST] = at.time;
    else if (seconds <= 0) {
      day[LATE]++;
      return;
    } else if (seconds > 300) day[GAPS]++;
    else {
      double north = Math.sin(Math.toRadians(at.lat - day[LAT]) / 2), east = Math.sin(Math.toRadians(at.lon - day[LON]) / 2);
      double shrink = Math.cos(Math.toRadians(at.lat)) * Math.cos(Math.toRadians(day[LAT]));
      double km = 12_742.0176 * Math.asin(Math.sqrt(north * north + shrink * east * east));
      if (km * 3600 > 200 * seconds || (seconds <= 10 && km > 0.3)) day[JUMPS]++;
      else {
        day[GPS] += km;
        day[INTEGRAL] += (at.speed + day[SPEED]) * seconds / 7200;
      }
    }
    if (at.reading != 0) {
      double rise = day[READING] == 0 ? 0 : at.reading - day[READING];
      if (rise < 0 || rise > 200 * (at.time - day[READ_AT]) / 3_600_000 + 1) day[ANOMALIES]++;
      else day[ODOMETER] += rise;
      day[READING] = at.reading;
      day[READ_AT] = at.time;
    }
    day[LAST] = at.time;
    day[LAT] = at.lat;
    day[LON] = at.lon;
    day[SPEED] = at.speed;
    day[ACCEPTED]++;
  }

  void flush() {
    if (changed.isEmpty()) return;
    try {
      if (database == null) {
        String url = "jdbc:mysql://127.0.0.1:%s/%s?rewriteBatchedStatements=true&sslMode=DISABLED&allowPublicKeyRetrieval=true";
        database = DriverManager.getConnection(
            url.formatted(ENV.get("PEER_PORT"), ENV.get("PEER_DATABASE")), ENV.get("PEER_USER"), ENV.get("PEER_PASSWORD"));
        database.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
        database.setAutoCommit(false);
      }
      try (PreparedStatement upsert = database.prepareStatement(ENV.get("PEER_UPSERT"))) {
        for (Changed each : new TreeMap<>(changed).values()) {
          double[] day = each.day;
          String vin = each.event.vin, phone = each.event.phone;
          boolean good = !vin.isEmpty() && day[ACCEPTED] >= 2 && day[JUMPS] <= 10 && day[GAPS] <= 10;
          Object[] row = {
            each.date, vin.isEmpty() ? "jt808:" + phone : vin, vin, phone, wall(day[FIRST]), wall(day[LAST]), day[GPS],
            day[INTEGRAL], day[READING] == 0 ? null : day[ODOMETER], (int) day[ACCEPTED], (int) day[JUMPS],
            (int) day[GAPS], (int) day[LATE], (int) day[ANOMALIES], good ? "GOOD" : "PARTIAL"
          };
          for (int column = 0; column < row.length; column++) upsert.setObject(column + 1, row[column]);
          upsert.addBatch();
        }
        upsert.executeBatch();
      }
      database.commit();
      changed.clear();
      System.out.printf(Locale.ROOT, "STALE %.2f%n", (System.currentTimeMillis() - oldest) / 1000.0);
    } catch (SQLException error) {
      throw new IllegalStateException(error);
    }
  }

  static LocalDateTime wall(double time) {
    return LocalDateTime.ofInstant(Instant.ofEpochMilli((long) time), ZoneOffset.ofHours(8));
  }

  public static void main(String[] arguments) {
    Topology topology = new Topology()
        .addSource("events", Serdes.ByteArray().deserializer(), Serdes.ByteArray().deserializer(), ENV.get("KAFKA_TOPIC_JT808_EVENT"))
        .addProcessor("fold", Peer::new, "events")
        .addStateStore(
            Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore("days"), Serdes.String(), Serdes.ByteArray()).withCachingEnabled(),
            "fold");
    Properties settings = new Properties();
    settings.putAll(Map.of(
        "application.id", ENV.get("KAFKA_GROUP_ID"), "bootstrap.servers", ENV.get("KAFKA_BOOTSTRAP_SERVERS"),
        "num.stream.threads", 2, "commit.interval.ms", 5000, "statestore.cache.max.bytes", 64 << 20, "state.dir", "state",
        "fetch.max.bytes", 4 << 20, "max.partition.fetch.bytes", 4 << 20));
    new KafkaStreams(topology, settings).start();
  }
}
