//! Tables of inputs and what Lua 5.4 gives for them.

use super::format::{FormatArguments, Literal, format};
use super::number::Number::{Float, Integer};
use super::number::{parse_integer_in_base, parse_number, write_float};
use super::pack::{PackArguments, Unpacked, pack, packed_size, unpack};
use super::{Arguments, TextError, write_utf8};

/// Arguments that start at position 2.
struct Values<'a>(&'a [Literal<'a>]);

impl Arguments for Values<'_> {
    type Error = TextError;

    fn integer(&mut self, position: usize) -> Result<i64, TextError> {
        let Literal::Number(Integer(value)) = self.0[position - 2] else { panic!("no integer") };
        Ok(value)
    }

    fn float(&mut self, position: usize) -> Result<f64, TextError> {
        let Literal::Number(Float(value)) = self.0[position - 2] else { panic!("no float") };
        Ok(value)
    }
}

impl PackArguments for Values<'_> {
    fn string(&mut self, position: usize) -> Result<&[u8], TextError> {
        let Literal::String(value) = self.0[position - 2] else { panic!("no string") };
        Ok(value)
    }
}

impl FormatArguments for Values<'_> {
    fn has(&self, position: usize) -> bool {
        position - 2 < self.0.len()
    }

    fn write_text(&mut self, position: usize, out: &mut Vec<u8>) -> Result<(), TextError> {
        self.string(position).map(|text| out.extend_from_slice(text))
    }

    fn address(&mut self, position: usize) -> Option<usize> {
        matches!(self.0[position - 2], Literal::String(_)).then_some(0xBEEF)
    }

    fn write_literal(&mut self, position: usize, out: &mut Vec<u8>) -> Result<bool, TextError> {
        Ok(self.0[position - 2].write(out).map(|()| true)?)
    }
}

fn integer(value: i64) -> Literal<'static> {
    Literal::Number(Integer(value))
}

fn float(value: f64) -> Literal<'static> {
    Literal::Number(Float(value))
}

/// What `write` appends, or its error's message.
fn written<E: ToString>(write: impl FnOnce(&mut Vec<u8>) -> Result<(), E>) -> String {
    let mut out = Vec::new();
    write(&mut out).map_or_else(|error| error.to_string(), |()| String::from_utf8(out).unwrap())
}

#[test]
fn numerals_are_read() {
    for (text, expected) in [
        (" \x0B-12\n", Integer(-12)),
        ("-9223372036854775808", Integer(i64::MIN)),
        ("9223372036854775808", Float(2f64.powi(63))),
        ("0x1ffffffffffffffff", Integer(-1)),
        ("+5.e-1", Float(0.5)),
        ("0x.8P2", Float(2.0)),
        ("0x1.00000000000008p0", Float(1.0)),
        ("0x1.00000000000008000001p0", Float(1.0 + f64::EPSILON)),
        ("0x3p-1076", Float(f64::from_bits(1))),
        ("0x1p99999999999999999999", Float(f64::INFINITY)),
    ] {
        assert_eq!(parse_number(text.as_bytes()), Some(expected), "{text}");
    }
    for text in ["", ".", "- 1", "1e", "0x", "0x.p1", "0x1p", "inf", "nan", "1\0", "1 2"] {
        assert_eq!(parse_number(text.as_bytes()), None, "{text}");
    }
    assert_eq!(parse_integer_in_base(b" -Zz ", 36), Some(-1295));
    assert_eq!(parse_integer_in_base(b"12", 2), None);
}

#[test]
fn floats_are_written() {
    for (value, expected) in [
        (-0.0, "-0.0"),
        (1e14, "1e+14"),
        (0.1 + 0.2, "0.3"),
        (1.0 + 1e-15, "1.0"),
        (0.000125, "0.000125"),
        (1.25e-5, "1.25e-05"),
        (123456789012345.0, "1.2345678901234e+14"),
        (f64::NEG_INFINITY, "-inf"),
        (f64::NAN.copysign(-1.0), "-nan"),
    ] {
        let mut out = Vec::new();
        write_float(&mut out, value);
        assert_eq!(out, expected.as_bytes(), "{expected}");
    }
}

#[test]
fn code_points_are_encoded() {
    let mut out = Vec::new();
    let text = "\x7F\u{80}\u{7FF}\u{800}\u{FFFF}\u{10000}";
    text.chars().map(u32::from).chain([0x7FFF_FFFF]).for_each(|code| write_utf8(&mut out, code));
    assert_eq!(out, [text.as_bytes(), b"\xFD\xBF\xBF\xBF\xBF\xBF"].concat());
}

#[test]
fn directives_are_rendered() {
    for (template, value, expected) in [
        ("%+05d%%", integer(42), "+0042%"),
        ("%-6.3i|", integer(-7), "-007  |"),
        ("%#06X", integer(255), "0X00FF"),
        ("%#o", integer(8), "010"),
        ("%3c", integer(65), "  A"),
        ("%.0f", float(2.5), "2"),
        ("%.2E", float(12345.0), "1.23E+04"),
        ("%#g", float(1.5), "1.50000"),
        ("%05g", float(f64::INFINITY), "  inf"),
        ("%.1a", float(1.999), "0x2.0p+0"),
        ("%4.2s", Literal::String(b"abc"), "  ab"),
        ("%p", Literal::String(b""), "0xbeef"),
        ("%p", Literal::Nil, "(null)"),
        ("%q", Literal::String(b"\"\r\x001"), r#""\"\13\0001""#),
        ("%q", integer(i64::MIN), "0x8000000000000000"),
        ("%q", float(-0.75), "-0x1.8p-1"),
        ("%#d", integer(1), "invalid conversion specification: '%#d'"),
        ("%F", float(1.0), "invalid conversion '%F' to 'format'"),
        ("%d%d", integer(1), "bad argument #3 (no value)"),
        ("%2s", Literal::String(b"\0"), "bad argument #2 (string contains zeros)"),
    ] {
        let result = written(|out| format(out, template.as_bytes(), &mut Values(&[value])));
        assert_eq!(result, expected);
    }
}

#[test]
fn packed_values_read_back() {
    let layout = b">!4 b i4 <s1 z f i9";
    let error = packed_size(layout).unwrap_err();
    assert_eq!(error.to_string(), "bad argument #1 (variable-length format)");
    assert_eq!(packed_size(b"!b Xi8 c3 h"), Ok(14));

    let values = [
        integer(-1),
        integer(2),
        Literal::String(b"ab"),
        Literal::String(b"c"),
        float(1.0),
        integer(-2),
    ];
    let mut data = Vec::new();
    pack(&mut data, layout, &mut Values(&values)).unwrap();
    assert_eq!(
        data,
        [&b"\xFF\0\0\0\0\0\0\x02\x02abc\0\0\0\0\0\0\x80\x3F\xFE"[..], &[0xFF; 8]].concat()
    );
    let mut read = Vec::new();
    let end = unpack(layout, &data, 0, |value| {
        read.push(match value {
            Unpacked::Integer(value) => integer(value),
            Unpacked::Float(value) => float(value),
            Unpacked::String(value) => Literal::String(value),
        });
    });
    assert_eq!((end, &read[..]), (Ok(data.len()), &values[..]));
}

#[test]
fn packing_errors_name_their_cause() {
    for (layout, expected) in [
        ("b", "bad argument #2 (integer overflow)"),
        ("i17", "integral size (17) out of limits [1,16]"),
        ("!i3", "bad argument #1 (format asks for alignment not power of 2)"),
        ("Xz", "bad argument #1 (invalid next option for option 'X')"),
        ("y", "invalid format option 'y'"),
    ] {
        assert_eq!(
            written(|out| pack(out, layout.as_bytes(), &mut Values(&[integer(128)]))),
            expected
        );
    }
    for (layout, expected) in [
        ("s1", "bad argument #2 (data string too short)"),
        ("z", "bad argument #2 (unfinished string for format 'z')"),
        ("i9", "9-byte integer does not fit into Lua Integer"),
    ] {
        assert_eq!(unpack(layout.as_bytes(), &[9; 9], 0, drop).unwrap_err().to_string(), expected);
    }
}
