// Two threads meet at a barrier. One does the work and the other thinks, both through iterators.
// Usage: meeting SECONDS [FRACTION]. The fraction of the work is really removed.
use std::sync::{Arc, Barrier};
use std::time::Instant;

#[inline(never)]
fn work(steps: u64) -> u64 {
    (0..steps).fold(1, |state: u64, i| (state ^ i).wrapping_mul(6364136223846793005))
}

#[inline(never)]
fn think(steps: u64) -> u64 {
    (0..steps).fold(1, |state: u64, i| (state ^ i).wrapping_mul(2862933555777941757))
}

#[inline(never)]
fn item_done(result: &u64) {
    unsafe { std::ptr::read_volatile(result) };
}

fn main() {
    let numbers: Vec<f64> = std::env::args().skip(1).map(|word| word.parse().unwrap()).collect();
    let steps = (4e6 * (1.0 - numbers.get(1).unwrap_or(&0.0))) as u64;
    let barrier = Arc::new(Barrier::new(2));
    let other = barrier.clone();
    std::thread::spawn(move || loop {
        let result = think(unsafe { std::ptr::read_volatile(&2_800_000) });
        unsafe { std::ptr::read_volatile(&result) };
        other.wait();
    });
    let (start, mut items) = (Instant::now(), 0.0);
    while start.elapsed().as_secs_f64() < numbers[0] {
        let result = work(unsafe { std::ptr::read_volatile(&steps) });
        barrier.wait();
        item_done(&result);
        items += 1.0;
    }
    println!("round_ms {:.4}", start.elapsed().as_secs_f64() * 1e3 / items);
}
