//! Writes the magnitude of a float in each of C's notations, correctly rounded.

use std::io::Write;

use super::number::{write_integer, write_unsigned};
use super::pad;

pub(super) const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// The binary exponent of the least normal float.
pub(super) const MIN_EXPONENT: i64 = f64::MIN_EXP as i64 - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notation {
    /// `%f`
    Fixed,
    /// `%e`
    Scientific,
    /// `%g`
    General,
    /// `%a`, without its `0x`.
    Hexadecimal,
}

/// Appends the absolute value of `value` in lower case. `alternate` is C's `#` flag: it keeps the
/// point, and any trailing zeros.
pub(super) fn write_magnitude(
    out: &mut Vec<u8>,
    value: f64,
    notation: Notation,
    precision: Option<usize>,
    alternate: bool,
) {
    let value = value.abs();
    if !value.is_finite() {
        return out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
    }
    let places = precision.unwrap_or(6);
    match notation {
        Notation::Fixed if let Some(digits) = scaled(value, places as i64) => {
            let start = out.len();
            pad(out, b'0', (places + 1).saturating_sub(digits.max(1).ilog10() as usize + 1));
            write_unsigned::<10>(out, digits);
            place_point(out, (out.len() - places).max(start), alternate);
        }
        Notation::Fixed => {
            append(out, format_args!("{value:.places$}"));
            if alternate && places == 0 {
                out.push(b'.');
            }
        }
        Notation::Scientific => {
            let start = out.len();
            let exponent = write_digits(out, value, places + 1);
            place_point(out, start + 1, alternate);
            write_exponent(out, b'e', exponent, 2);
        }
        Notation::General => write_general(out, value, places.max(1), alternate),
        Notation::Hexadecimal => write_hexadecimal(out, value, precision, alternate),
    }
}

pub(super) fn append(out: &mut Vec<u8>, text: std::fmt::Arguments<'_>) {
    out.write_fmt(text).expect("writing to a vector succeeds");
}

/// A positive value times a power of ten, rounded to an integer, where 128 bits can do that exactly.
fn scaled(value: f64, power: i64) -> Option<u64> {
    /// A significand times this power still fits.
    const MAX_POWER: u32 = 22;
    let shift = i64::from(FRACTION_BITS) - binary_exponent(value);
    let shift = u32::try_from(shift).ok().filter(|&shift| shift < 127)?;
    let factor = 10u128.pow(u32::try_from(power).ok().filter(|&power| power <= MAX_POWER)?);
    let significand = value.to_bits() & ((1 << FRACTION_BITS) - 1) | 1 << FRACTION_BITS;
    shift_wide(u128::from(significand) * factor, shift).try_into().ok()
}

/// That of a normal, positive value.
fn binary_exponent(value: f64) -> i64 {
    (value.to_bits() >> FRACTION_BITS) as i64 + MIN_EXPONENT - 1
}

/// Appends `count` significant digits with no point, and returns the first one's power of ten.
fn write_digits(out: &mut Vec<u8>, value: f64, count: usize) -> i64 {
    // The logarithm of the power of two below the value, which is right or one too small.
    let estimate = (binary_exponent(value) as f64 * std::f64::consts::LOG10_2).floor() as i64;
    for exponent in [estimate, estimate + 1] {
        let Some(digits) = scaled(value, count as i64 - 1 - exponent) else { break };
        if digits.checked_ilog10() == Some(count as u32 - 1) {
            write_unsigned::<10>(out, digits);
            return exponent;
        }
    }
    let start = out.len();
    append(out, format_args!("{value:.*e}", count - 1));
    if count > 1 {
        out.remove(start + 1);
    }
    let exponent =
        str::from_utf8(&out[start + count + 1..]).ok().and_then(|text| text.parse().ok());
    out.truncate(start + count);
    exponent.expect("an exponent follows the digits")
}

/// Inserts a point at `position`, unless no digit would follow and `always` is false.
fn place_point(out: &mut Vec<u8>, position: usize, always: bool) {
    if always || position < out.len() {
        out.insert(position, b'.');
    }
}

/// Drops the trailing zeros that lie after `point`.
fn trim_zeros(out: &mut Vec<u8>, point: usize) {
    let zeros = out[point..].iter().rev().take_while(|&&digit| digit == b'0').count();
    out.truncate(out.len() - zeros);
}

fn write_exponent(out: &mut Vec<u8>, mark: u8, exponent: i64, min_digits: usize) {
    out.extend([mark, if exponent < 0 { b'-' } else { b'+' }]);
    if exponent.abs() < 10 {
        pad(out, b'0', min_digits - 1);
    }
    write_integer(out, exponent.abs());
}

fn write_general(out: &mut Vec<u8>, value: f64, digits: usize, alternate: bool) {
    let start = out.len();
    let exponent = write_digits(out, value, digits);
    let is_scientific = !(-4..digits as i64).contains(&exponent);
    let mut point = start + 1;
    if !is_scientific {
        match usize::try_from(exponent) {
            Ok(whole_digits) => point += whole_digits,
            Err(_) => (exponent..0).for_each(|_| out.insert(start, b'0')),
        }
    }
    if !alternate {
        trim_zeros(out, point);
    }
    place_point(out, point, alternate);
    if is_scientific {
        write_exponent(out, b'e', exponent, 2);
    }
}

fn write_hexadecimal(out: &mut Vec<u8>, value: f64, precision: Option<usize>, alternate: bool) {
    const FRACTION_DIGITS: usize = FRACTION_BITS as usize / 4;
    let fraction = value.to_bits() & ((1 << FRACTION_BITS) - 1);
    let (significand, exponent) = match (value.to_bits() >> FRACTION_BITS) as i64 {
        0 => (fraction, if fraction == 0 { 0 } else { MIN_EXPONENT }),
        biased => (fraction | 1 << FRACTION_BITS, biased + MIN_EXPONENT - 1),
    };
    let kept = precision.map_or(FRACTION_DIGITS, |places| places.min(FRACTION_DIGITS));
    let rounded = shift_rounding(significand, 4 * (FRACTION_DIGITS - kept) as u32);
    let point = out.len() + 1;
    append(out, format_args!("{rounded:0width$x}", width = kept + 1));
    match precision {
        Some(places) => pad(out, b'0', places - kept),
        None => trim_zeros(out, point),
    }
    place_point(out, point, alternate);
    write_exponent(out, b'p', exponent, 1);
}

/// Divides by two to the power `shift`, which is below 127, rounding ties to even.
pub(super) fn shift_rounding(value: u64, shift: u32) -> u64 {
    shift_wide(value.into(), shift) as u64
}

fn shift_wide(value: u128, shift: u32) -> u128 {
    let unit = 1u128 << shift;
    let (quotient, twice_remainder) = (value >> shift, (value & (unit - 1)) * 2);
    let rounds_up = twice_remainder > unit || (twice_remainder == unit && quotient & 1 == 1);
    quotient + u128::from(rounds_up)
}
