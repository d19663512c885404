//! `string.format`: reads each directive, asks the caller for its argument and renders it.

use super::float::{Notation, append, write_magnitude};
use super::number::{Number, write_integer, write_unsigned};
use super::{Arguments, TextError, check_argument, pad, until_zero};

/// The most bytes between a `%` and its conversion letter.
const MAX_MODIFIERS: usize = 20;

/// What [`format()`] needs of its arguments besides numbers. It asks these only of arguments that
/// exist.
pub trait FormatArguments: Arguments {
    /// Whether there is an argument at `position`.
    fn has(&self, position: usize) -> bool;

    /// For `%s`: appends the argument as `tostring` converts it.
    fn write_text(&mut self, position: usize, out: &mut Vec<u8>) -> Result<(), Self::Error>;

    /// For `%p`: the argument's address, if it has one.
    fn address(&mut self, position: usize) -> Option<usize>;

    /// For `%q`: appends the argument as a [`Literal`]. False if Lua has none for it.
    fn write_literal(&mut self, position: usize, out: &mut Vec<u8>) -> Result<bool, Self::Error>;
}

/// A value that `%q` can write as source code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal<'a> {
    /// `nil`.
    Nil,
    /// A boolean.
    Boolean(bool),
    /// A number.
    Number(Number),
    /// A string.
    String(&'a [u8]),
}

/// Appends `template` with its directives filled in from the arguments at position 2 onwards.
pub fn format<A: FormatArguments>(
    out: &mut Vec<u8>,
    mut template: &[u8],
    arguments: &mut A,
) -> Result<(), A::Error> {
    let mut position = 1;
    while let Some(percent) = template.iter().position(|&byte| byte == b'%') {
        super::extend(out, &template[..percent]).map_err(TextError::from)?;
        template = &template[percent + 1..];
        if let [b'%', rest @ ..] = template {
            out.push(b'%');
            template = rest;
            continue;
        }
        position += 1;
        check_argument(arguments.has(position), position, "no value")?;
        // These two are most of all directives, and have no layout.
        let modifiers = match template.first() {
            Some(b'd') => {
                arguments.integer(position).map(|it| write_integer(out, it)).map(|()| 0)?
            }
            Some(b's') => arguments.write_text(position, out).map(|()| 0)?,
            _ => {
                let directive = Directive::read(template)?;
                directive.render(out, arguments, position).map(|()| directive.modifiers.len())?
            }
        };
        template = &template[modifiers + 1..];
    }
    Ok(super::extend(out, template).map_err(TextError::from)?)
}

/// What follows a `%`, not yet validated.
struct Directive<'a> {
    modifiers: &'a [u8],
    /// The letter, or zero if the template ends before it.
    conversion: u8,
}

impl<'a> Directive<'a> {
    fn read(text: &'a [u8]) -> Result<Self, TextError> {
        let is_modifier =
            |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b' ' | b'#' | b'.');
        let length = text.iter().take_while(is_modifier).count();
        if length > MAX_MODIFIERS {
            return Err(TextError::Message("invalid format (too long)".into()));
        }
        Ok(Self { modifiers: &text[..length], conversion: text.get(length).copied().unwrap_or(0) })
    }

    /// Whether a conversion checks its modifiers or its argument first follows PUC Lua.
    fn render<A: FormatArguments>(
        &self,
        out: &mut Vec<u8>,
        arguments: &mut A,
        position: usize,
    ) -> Result<(), A::Error> {
        let start = out.len();
        let layout = match self.conversion {
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                self.integer(out, arguments.integer(position)?)?
            }
            b'e' | b'E' => self.float(out, arguments.float(position)?, Notation::Scientific)?,
            b'f' => self.float(out, arguments.float(position)?, Notation::Fixed)?,
            b'g' | b'G' => self.float(out, arguments.float(position)?, Notation::General)?,
            b'a' | b'A' => {
                self.layout()?;
                self.float(out, arguments.float(position)?, Notation::Hexadecimal)?
            }
            b'c' => {
                let layout = self.layout()?;
                out.push(arguments.integer(position)? as u8);
                layout
            }
            b'p' => {
                let layout = self.layout()?;
                match arguments.address(position) {
                    Some(address) => append(out, format_args!("{address:#x}")),
                    None => out.extend_from_slice(b"(null)"),
                }
                layout
            }
            b's' => {
                arguments.write_text(position, out)?;
                let is_allowed = self.modifiers.is_empty() || !out[start..].contains(&0);
                check_argument(is_allowed, position, "string contains zeros")?;
                let layout = self.layout()?;
                out.truncate(layout.precision.map_or(out.len(), |length| start + length));
                layout
            }
            b'q' if self.modifiers.is_empty() => {
                let has_literal = arguments.write_literal(position, out)?;
                return Ok(check_argument(has_literal, position, "value has no literal form")?);
            }
            b'q' => {
                return Err(
                    TextError::Message("specifier '%q' cannot have modifiers".into()).into()
                );
            }
            _ => return Err(self.error("invalid conversion '%", "' to 'format'").into()),
        };
        if self.conversion.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
        layout.justify(out, start);
        Ok(())
    }

    /// Parses the modifiers, allowing only those that suit the conversion.
    fn layout(&self) -> Result<Layout, TextError> {
        let (allowed_flags, allows_precision): (&[u8], _) = match self.conversion {
            b'c' | b'p' => (b"-", false),
            b's' => (b"-", true),
            b'd' | b'i' => (b"-+ 0", true),
            b'u' => (b"-0", true),
            b'o' | b'x' | b'X' => (b"-#0", true),
            _ => (b"-+ #0", true),
        };
        let mut layout = Layout::default();
        let mut rest = self.modifiers;
        while let Some(&flag) = rest.first().filter(|flag| allowed_flags.contains(flag)) {
            match flag {
                b'-' => layout.left_aligned = true,
                b'#' => layout.alternate = true,
                b'0' => layout.zero_padded = true,
                // A plus sign wins over a space.
                sign => layout.positive_sign = layout.positive_sign.max(Some(sign)),
            }
            rest = &rest[1..];
        }
        if !rest.starts_with(b"0") {
            layout.width = two_digits(&mut rest);
            if allows_precision && let [b'.', digits @ ..] = rest {
                rest = digits;
                layout.precision = Some(two_digits(&mut rest));
            }
        }
        if rest.is_empty() {
            Ok(layout)
        } else {
            Err(self.error("invalid conversion specification: '%", "'"))
        }
    }

    fn error(&self, before: &str, after: &str) -> TextError {
        TextError::quoting(
            before,
            &[self.modifiers, until_zero(&[self.conversion])].concat(),
            after,
        )
    }

    fn integer(&self, out: &mut Vec<u8>, value: i64) -> Result<Layout, TextError> {
        let mut layout = self.layout()?;
        let is_negative = value < 0 && matches!(self.conversion, b'd' | b'i');
        let is_hex = matches!(self.conversion, b'x' | b'X');
        layout.write_prefix(out, is_negative, is_hex && layout.alternate && value != 0);
        let magnitude = if is_negative { value.unsigned_abs() } else { value as u64 };
        let digits = out.len();
        match self.conversion {
            _ if value == 0 && layout.precision == Some(0) => {}
            b'o' => write_unsigned::<8>(out, magnitude),
            _ if is_hex => write_unsigned::<16>(out, magnitude),
            _ => write_unsigned::<10>(out, magnitude),
        }
        if let Some(precision) = layout.precision {
            insert(out, digits, b'0', (digits + precision).saturating_sub(out.len()));
            layout.zero_padded = false;
        }
        if self.conversion == b'o' && layout.alternate && out.get(digits) != Some(&b'0') {
            out.insert(digits, b'0');
        }
        Ok(layout)
    }

    fn float(
        &self,
        out: &mut Vec<u8>,
        value: f64,
        notation: Notation,
    ) -> Result<Layout, TextError> {
        let mut layout = self.layout()?;
        layout.zero_padded &= value.is_finite();
        layout.write_prefix(
            out,
            value.is_sign_negative(),
            notation == Notation::Hexadecimal && value.is_finite(),
        );
        write_magnitude(out, value, notation, layout.precision, layout.alternate);
        Ok(layout)
    }
}

/// A directive's flags, width and precision.
#[derive(Default)]
struct Layout {
    left_aligned: bool,
    zero_padded: bool,
    alternate: bool,
    positive_sign: Option<u8>,
    width: usize,
    precision: Option<usize>,
    /// The length of the sign and `0x` that were written, which padding zeros must follow.
    prefix_length: usize,
}

impl Layout {
    fn write_prefix(&mut self, out: &mut Vec<u8>, is_negative: bool, has_hex_mark: bool) {
        let start = out.len();
        out.extend(if is_negative { Some(b'-') } else { self.positive_sign });
        if has_hex_mark {
            out.extend_from_slice(b"0x");
        }
        self.prefix_length = out.len() - start;
    }

    /// Widens the text that begins at `start`.
    fn justify(&self, out: &mut Vec<u8>, start: usize) {
        match (start + self.width).saturating_sub(out.len()) {
            0 => {}
            missing if self.left_aligned => pad(out, b' ', missing),
            missing if self.zero_padded => insert(out, start + self.prefix_length, b'0', missing),
            missing => insert(out, start, b' ', missing),
        }
    }
}

fn insert(out: &mut Vec<u8>, position: usize, byte: u8, count: usize) {
    if count > 0 {
        pad(out, byte, count);
        out[position..].rotate_right(count);
    }
}

/// Consumes a number of at most two digits. No digits mean zero.
fn two_digits(text: &mut &[u8]) -> usize {
    let length = text.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(length);
    *text = rest;
    digits.iter().fold(0, |value, digit| value * 10 + usize::from(digit - b'0'))
}

impl Literal<'_> {
    /// Appends it.
    pub fn write(self, out: &mut Vec<u8>) -> Result<(), porcini::OutOfMemory> {
        if let Literal::String(text) = self {
            let escaped = text.iter().filter(|byte| !byte.is_ascii_alphanumeric()).count();
            super::make_room(out, text.len() + 3 * escaped)?;
        }
        write_literal(out, self);
        Ok(())
    }
}

fn write_literal(out: &mut Vec<u8>, literal: Literal<'_>) {
    match literal {
        Literal::Nil => out.extend_from_slice(b"nil"),
        Literal::Boolean(value) => append(out, format_args!("{value}")),
        // In decimal, the least integer would read back as a float.
        Literal::Number(Number::Integer(i64::MIN)) => append(out, format_args!("{:#x}", i64::MIN)),
        Literal::Number(Number::Integer(value)) => write_integer(out, value),
        Literal::Number(Number::Float(value)) if value.is_nan() => out.extend_from_slice(b"(0/0)"),
        Literal::Number(Number::Float(value)) => {
            Layout::default().write_prefix(out, value.is_sign_negative(), value.is_finite());
            if value.is_finite() {
                write_magnitude(out, value, Notation::Hexadecimal, None, false);
            } else {
                out.extend_from_slice(b"1e9999");
            }
        }
        Literal::String(text) => write_quoted(out, text),
    }
}

fn write_quoted(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'"' | b'\\' | b'\n' => out.extend([b'\\', byte]),
            _ if byte.is_ascii_control() => {
                let width = if text.get(index + 1).is_some_and(u8::is_ascii_digit) { 3 } else { 1 };
                append(out, format_args!("\\{byte:0width$}"));
            }
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}
