import java.io.*;
import java.nio.*;
import java.nio.channels.*;
import java.util.*;
import java.util.stream.*;

/** Threads, the collector, a channel, a device and a child. */
public class Workers {
    public static void main(String[] words) throws Exception {
        System.out.println(IntStream.range(0, 400).parallel().mapToLong(i -> Arrays.hashCode(new int[100 * i])).sum());
        Pipe pipe = Pipe.open();
        Thread writer = new Thread(() -> {
            try (Pipe.SinkChannel sink = pipe.sink()) {
                System.out.println(sink.write(ByteBuffer.allocate(20 << 20)));
            } catch (IOException trouble) {
                trouble.printStackTrace(System.out);
            }
        });
        writer.start();
        int received = Channels.newInputStream(pipe.source()).readAllBytes().length;
        writer.join();
        System.out.println(received + " " + new FileInputStream("/dev/urandom").read(new byte[8 << 20]));
        Process child = new ProcessBuilder("seq", "100000").start();
        System.out.println(child.getInputStream().readAllBytes().length + " " + child.waitFor());
    }
}
