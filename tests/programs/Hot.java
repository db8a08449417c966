public class Hot {
    static long mix(long state) {
        for (int i = 0; i < 100000; i++) {
            state = state * 6364136223846793005L + (state >>> 7);
        }
        return state;
    }

    static long drive(long state) {
        for (int i = 0; i < 10; i++) {
            state = mix(state);
        }
        return state;
    }

    public static void main(String[] arguments) {
        long state = 1;
        for (long end = System.nanoTime() + 1000000000L; System.nanoTime() < end;) {
            state = drive(state);
        }
        System.out.println(ProcessHandle.current().pid() + " " + state);
    }
}
