import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeMap;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Sums the numbers below 1000 by their remainders, and writes the sums to a file. */
public class FlinkJob {
  public static void main(String[] arguments) throws Exception {
    var flink = StreamExecutionEnvironment.getExecutionEnvironment();
    var sums = new TreeMap<Long, Long>();
    flink.fromSequence(0, 999)
        .map(number -> new long[] {number % 3, number})
        .keyBy(pair -> pair[0])
        .reduce((sum, pair) -> new long[] {sum[0], sum[1] + pair[1]})
        .executeAndCollect(1000)
        .forEach(pair -> sums.merge(pair[0], pair[1], Math::max));
    Files.writeString(Path.of(arguments[0]), sums.toString());
  }
}
