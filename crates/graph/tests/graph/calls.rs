//! Calls of staged functions, methods and boundaries.

use porcini::stage::Stage;
use porcini_macros::{Staged, boundary, staged};

use library::triple as renamed;

mod library {
    #[porcini_macros::staged]
    pub fn triple(a: i64) -> i64 {
        a.wrapping_mul(3)
    }
}

#[staged]
trait Measure: Stage + Copy {
    const UNIT: i64;

    fn size(self) -> i64;

    fn doubled(self) -> i64 {
        self.size() * 2 + Self::UNIT
    }
}

#[derive(Clone, Copy, Staged)]
struct Wrapper<T>(T);

#[staged]
impl Measure for u8 {
    const UNIT: i64 = 1;

    fn size(self) -> i64 {
        self as i64
    }
}

#[staged]
impl<T: Measure> Measure for Wrapper<T> {
    const UNIT: i64 = 100;

    fn size(self) -> i64 {
        self.0.doubled()
    }

    fn doubled(self) -> i64 {
        -self.size()
    }
}

#[staged]
fn scaled<T: Measure, const FACTOR: i64>(item: T) -> i64 {
    item.doubled() * FACTOR + T::UNIT
}

#[staged]
fn power(base: i64, exponent: u32) -> i64 {
    if exponent == 0 { 1 } else { base.wrapping_mul(power(base, exponent - 1)) }
}

#[boundary(pure)]
fn digits(number: i64, radix: f64) -> (usize, Option<f64>) {
    (number.to_string().len(), radix.is_normal().then(|| radix.ln()))
}

#[boundary(fold)]
fn swapped<A: Stage, B: Stage>(a: A, b: B) -> (B, A) {
    (b, a)
}

#[boundary(fold, cold)]
fn reciprocal(a: i64) -> i64 {
    1000 / a
}

#[boundary]
fn total(items: &[i32], label: &str) -> i64 {
    items.iter().copied().map(i64::from).sum::<i64>() + label.len() as i64
}

agree! {
    fn functions_by_path_and_by_alias(a: i64) -> i64 {
        renamed(library::triple(self::renamed(crate::calls::library::triple(a))))
    }

    fn traits_and_generics(a: u8) -> (i64, i64) {
        (scaled::<u8, 3>(a), scaled::<_, 5>(Wrapper(a)))
    }

    fn recursion_on_a_constant(base: i64) -> i64 {
        power(base, 5)
    }

    fn boundaries(a: i64, x: f64) -> ((usize, Option<f64>), (Option<i64>, f64)) {
        (digits(a, x), swapped(x, a.checked_neg()))
    }

    fn slices_pass_to_boundaries(a: i32, items: &'static [i32]) -> i64 {
        total(&[a, 2, a], "four") + total(items, "") + total(&[], "x")
    }

    fn a_boundary_panics_only_if_reached(a: i64, reached: bool) -> i64 {
        if reached { reciprocal(a) } else { 0 }
    }
}
