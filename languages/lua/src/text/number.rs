//! Converts between numbers and text, as `tonumber`, `tostring` and the lexer do.

use super::float::{FRACTION_BITS, MIN_EXPONENT, Notation, shift_rounding, write_magnitude};
use super::is_space;

/// How many significant digits `tostring` gives a float.
const FLOAT_DIGITS: u32 = 14;

/// A Lua number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer.
    Integer(i64),
    /// A float.
    Float(f64),
}

/// Reads a numeral, which may have a sign and white space around it. A decimal integer that
/// overflows becomes a float, and a hexadecimal one wraps around.
pub fn parse_number(text: &[u8]) -> Option<Number> {
    let (is_negative, numeral) = split_sign(trim(text));
    let integer = |magnitude| Some(Number::Integer(with_sign(is_negative, magnitude)));
    let magnitude = match numeral {
        [b'0', b'x' | b'X', digits @ ..] => match wrapping_digits(digits, 16) {
            Some(magnitude) => return integer(magnitude),
            None => hexadecimal_float(digits)?,
        },
        [b'0'..=b'9' | b'.', ..] => match checked_decimal(numeral) {
            Some(magnitude) if magnitude <= i64::MAX as u64 + u64::from(is_negative) => {
                return integer(magnitude);
            }
            _ => str::from_utf8(numeral).ok()?.parse().ok()?,
        },
        _ => return None,
    };
    Some(Number::Float(if is_negative { -magnitude } else { magnitude }))
}

/// Reads an integer as `tonumber(text, base)` does, wrapping around on overflow. No text is valid
/// in a base outside 2 to 36.
pub fn parse_integer_in_base(text: &[u8], base: u32) -> Option<i64> {
    if !(2..=36).contains(&base) {
        return None;
    }
    let (is_negative, digits) = split_sign(trim(text));
    Some(with_sign(is_negative, wrapping_digits(digits, base)?))
}

/// Appends `value` in decimal.
pub fn write_integer(out: &mut Vec<u8>, value: i64) {
    if value < 0 {
        out.push(b'-');
    }
    write_unsigned::<10>(out, value.unsigned_abs());
}

/// Appends `value` as `tostring` shows it: in `%.14g`, with `.0` if it would pass for an integer.
pub fn write_float(out: &mut Vec<u8>, value: f64) {
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let start = out.len();
    let whole = value.abs() as u64;
    if whole < 10u64.pow(FLOAT_DIGITS) && whole as f64 == value.abs() {
        write_unsigned::<10>(out, whole);
    } else {
        write_magnitude(out, value, Notation::General, Some(FLOAT_DIGITS as usize), false);
    }
    if out[start..].iter().all(u8::is_ascii_digit) {
        out.extend_from_slice(b".0");
    }
}

/// Appends `value` in a base from 8 to 16, in lower case.
pub(super) fn write_unsigned<const BASE: u64>(out: &mut Vec<u8>, mut value: u64) {
    let mut digits = [0; u64::BITS.div_ceil(3) as usize];
    let mut start = digits.len();
    loop {
        start -= 1;
        digits[start] = b"0123456789abcdef"[(value % BASE) as usize];
        value /= BASE;
        if value == 0 {
            return out.extend_from_slice(&digits[start..]);
        }
    }
}

fn trim(mut text: &[u8]) -> &[u8] {
    while let [first, rest @ ..] = text
        && is_space(*first)
    {
        text = rest;
    }
    while let [rest @ .., last] = text
        && is_space(*last)
    {
        text = rest;
    }
    text
}

/// Splits off an optional sign, telling whether it is a minus.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn with_sign(is_negative: bool, magnitude: u64) -> i64 {
    (if is_negative { magnitude.wrapping_neg() } else { magnitude }) as i64
}

fn digit(byte: u8, base: u32) -> Option<u64> {
    char::from(byte).to_digit(base).map(u64::from)
}

/// Folds one or more digits with `step`.
fn fold_digits(digits: &[u8], base: u32, step: impl Fn(u64, u64) -> Option<u64>) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0, |value, &byte| step(value, digit(byte, base)?))
}

fn wrapping_digits(digits: &[u8], base: u32) -> Option<u64> {
    fold_digits(digits, base, |value, digit| {
        Some(value.wrapping_mul(base.into()).wrapping_add(digit))
    })
}

fn checked_decimal(digits: &[u8]) -> Option<u64> {
    fold_digits(digits, 10, |value, digit| value.checked_mul(10)?.checked_add(digit))
}

/// Reads what follows the `0x` of a float, rounding to nearest.
fn hexadecimal_float(text: &[u8]) -> Option<f64> {
    /// Greater than any exponent that a numeral's digits could bring back into range.
    const HUGE_EXPONENT: u64 = 1 << 56;
    let mut parts = text.splitn(2, |byte| matches!(byte, b'p' | b'P'));
    let mut halves = parts.next()?.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (halves.next()?, halves.next().unwrap_or_default());
    whole.first().or(fraction.first())?;
    let (is_negative, power) = split_sign(parts.next().unwrap_or(b"0"));
    let power = fold_digits(power, 10, |value, digit| Some(HUGE_EXPONENT.min(value * 10 + digit)))?;

    let mut exponent = with_sign(is_negative, power) - 4 * fraction.len() as i64;
    let mut significand = 0u64;
    for &byte in whole.iter().chain(fraction) {
        let digit = digit(byte, 16)?;
        if significand.leading_zeros() >= 4 {
            significand = significand << 4 | digit;
        } else {
            // Digits past the precision matter only for breaking a tie.
            significand |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some(nearest_float(significand, exponent))
}

/// The float nearest to `significand` times two to the power `exponent`.
fn nearest_float(significand: u64, exponent: i64) -> f64 {
    let Some(top_bit) = significand.checked_ilog2() else { return 0.0 };
    let magnitude = exponent + i64::from(top_bit);
    if magnitude >= i64::from(f64::MAX_EXP) {
        return f64::INFINITY;
    }
    let subnormal_shift = (MIN_EXPONENT - magnitude).clamp(0, 60) as u32;
    let normalized = significand << significand.leading_zeros();
    let rounded = shift_rounding(normalized, u64::BITS - f64::MANTISSA_DIGITS + subnormal_shift);
    // The leading bit, and any carry from rounding, spill into the exponent field.
    f64::from_bits((((magnitude - MIN_EXPONENT).max(0) as u64) << FRACTION_BITS) + rounded)
}
