//! Operators, casts and the standard methods of numbers.

/// Every wrapping operation of an integer type.
macro_rules! integer_operations {
    ($($module:ident: $type:ty;)*) => {$(
        mod $module {
            agree! {
                fn wrapping(a: $type, b: $type) -> [$type; 6] {
                    [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a.min(b), a.max(b)]
                }

                fn bits(a: $type, b: $type, count: u32) -> [$type; 8] {
                    [a & b, a | b, a ^ b, !a, a.wrapping_shl(count), a.wrapping_shr(count), a << 3, a >> (count & 7)]
                }

                fn quotient(a: $type, b: $type) -> $type { a / b }

                fn remainder(a: $type, b: $type) -> $type { a % b }

                fn order(a: $type, b: $type) -> [bool; 6] { [a < b, a <= b, a > b, a >= b, a == b, a != b] }

                #[allow(clippy::unnecessary_cast)]
                fn casts(a: $type, x: f64) -> ((i8, u8, i16, u16), (i32, u32, i64, u64), f64, $type) {
                    ((a as i8, a as u8, a as i16, a as u16), (a as i32, a as u32, a as i64, a as u64), a as f64, x as $type)
                }
            }
        }
    )*};
}

integer_operations! {
    of_i8: i8;
    of_u8: u8;
    of_i16: i16;
    of_u32: u32;
    of_i32: i32;
    of_i64: i64;
    of_u64: u64;
}

agree! {
    fn checked(a: i64, b: i64) -> [Option<i64>; 5] {
        [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_neg()]
    }

    fn overflowing(a: i64, b: i64) -> [(i64, bool); 3] {
        [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b)]
    }

    fn wrapping_division(a: i64, b: i64) -> (i64, i64, i64) {
        (a.wrapping_div(b), a.wrapping_rem(b), a.wrapping_abs())
    }

    fn float_arithmetic(a: f64, b: f64) -> [f64; 7] {
        [a + b, a - b, a * b, a / b, a % b, -a, a.powf(b)]
    }

    fn float_methods(a: f64) -> ([f64; 6], bool, bool) {
        let same = f64::from_bits(a.to_bits());
        ([a.abs(), a.sqrt(), a.floor(), a.ceil(), a.trunc(), same], a.is_nan(), a.is_finite())
    }

    fn float_order(a: f64, b: f64) -> [bool; 6] {
        [a < b, a <= b, a > b, a >= b, a == b, a != b]
    }

    fn booleans(a: bool, b: bool) -> ([bool; 6], i64) {
        ([a & b, a | b, a ^ b, !(a & b), a == b, a != (a | b)], a as i64 + i64::from(b))
    }

    fn conversions_in_a_row(a: u8, b: i32) -> (i64, u16, f64) {
        (a as i8 as u32 as i64, b as u8 as i8 as u16, f64::from(b) + f64::from(a))
    }

    fn literals_keep_their_inferred_types(a: u8) -> (u64, u8, i64) {
        let narrow = 200;
        let sum = a.wrapping_add(narrow);
        let defaulted = 1 << 30;
        (!0u64 >> 3, sum, (defaulted << (a & 1)) as i64)
    }

    fn compound_assignments(a: i16, b: u8) -> i64 {
        let (mut x, y) = (a as i64, b as i64 + 1);
        x += y;
        x *= 3;
        x -= 7;
        x <<= b & 3;
        x ^= y;
        x /= y;
        x |= 4;
        x >>= 1;
        x &= !2;
        x %= 1000;
        x
    }

    fn identities(a: i64, b: i64) -> [i64; 4] {
        let shifted = a.wrapping_add(3).wrapping_sub(b).wrapping_add(b);
        [shifted, a.wrapping_mul(8), a.wrapping_sub(a), b.wrapping_sub(5).wrapping_sub(i64::MIN)]
    }
}
