//! Generic code behind a trait, on a type with a semicolon in its name.
use std::time::Instant;

trait Churn {
    fn churn(&self) -> u64;
}

#[inline(always)]
fn mix(state: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&state) }.wrapping_mul(6364136223846793005).wrapping_add(1)
}

impl Churn for [u8; 4] {
    #[inline(never)]
    fn churn(&self) -> u64 {
        (0..200_000).fold(self[0] as u64, |state, _| mix(state))
    }
}

#[inline(never)]
fn drive<T: Churn>(value: T) -> u64 {
    let (start, mut sum) = (Instant::now(), 0);
    while start.elapsed().as_millis() < 250 {
        sum ^= value.churn();
    }
    sum
}

fn main() {
    println!("{}", drive([std::env::args().count() as u8; 4]));
}
