//! Random edits to the inputs of a corpus.

use fastrand::Rng;

use super::Target;
use super::corpus::Input;

/// Numbers at which a parser's own arithmetic may overflow.
const NUMBERS: &str = "0 1 9 16 99 100 255 256 65536 2147483647 2147483648 4294967296 \
    9223372036854775807 9223372036854775808 18446744073709551616";

/// The words of a target's language, and the most bytes in a field.
fn vocabulary(target: Target) -> (&'static str, usize) {
    match target {
        Target::Lua | Target::Chunks => (
            "and break do else elseif end false for function goto if in local nil not or repeat return \
             then true until while <const> <close> ::a:: ... .. // << ~= ( ) { } [ ] [[ ]] [==[ ]==] \
             --[[ -- \\z \\x \\u{ \\9 0x 1e .5 p- \" ' = , ; : . # - a _ENV self",
            8000,
        ),
        Target::Lox => (
            "and class else false for fun if nil or print return super this true var while init \
             ( ) { } , . - + ; / * ! = == < <= // \" 1. a",
            8000,
        ),
        // Matching may take exponential time, in any Lua.
        Target::Patterns => {
            ("% %a %d %S %w %b %b() %f %f[ %1 %2 %0 %z [ ] [^ a-z ( ) () . * + - ? ^ $ a b", 18)
        }
        Target::Format => ("% %% - + # 0 . d i u c x X o a A e E f F g G q s %5 %-9.3 %.99", 30),
        Target::Pack => ("< > = ! b B h H i I l L j J T f d n s z x X c !4 i3 I16 s1 Xi8 c0", 30),
        Target::Signatures => (
            "with native libffi default load struct const unsigned long int char void double FLOAT \
             STRING POINTER OBJECT NULLABLE ENV VOID UINT8 ( ) [ ] { } * : ; , ... | a",
            2000,
        ),
        Target::Debugger => ("{ } ( ) . a b 1 nil + .. \" [ ] error() {a} %", 60),
    }
}

/// An input of the corpus, after a few edits.
pub fn input(rng: &mut Rng, target: Target, corpus: &[Input]) -> Input {
    let mut input = corpus[rng.usize(..corpus.len())].clone();
    for _ in 0..1 << rng.u8(..3) {
        let field = rng.usize(..input.len());
        let donor = &corpus[rng.usize(..corpus.len())][field];
        edit(rng, target, &mut input[field], donor);
    }
    input.iter_mut().for_each(|field| field.truncate(vocabulary(target).1));
    input
}

/// Replaces a stretch of some bytes, perhaps with a stretch of the donor.
pub fn edit(rng: &mut Rng, target: Target, bytes: &mut Vec<u8>, donor: &[u8]) {
    let stretch = |rng: &mut Rng, length: usize| {
        let (start, most) = (rng.usize(..=length), 1 << rng.u8(..8));
        start..length.min(start + rng.usize(..most))
    };
    let word = |rng: &mut Rng, words: &str| {
        let words: Vec<_> = words.split_whitespace().collect();
        words[rng.usize(..words.len())].as_bytes().to_vec()
    };
    let mut place = stretch(rng, bytes.len());
    if rng.bool() {
        place.end = place.start;
    }
    let new = match rng.u8(..16) {
        0 | 1 => Vec::new(),
        2 => vec![rng.u8(..)],
        3 => vec![[0, b'\n', b'\r', b' ', 0x7f, 0xff][rng.usize(..6)]],
        4 => word(rng, NUMBERS),
        5 => [word(rng, vocabulary(target).0), vec![b' ']].concat().repeat(1 << rng.u8(..11)),
        6 => bytes[stretch(rng, bytes.len())].repeat(1 << rng.u8(..9)),
        7..10 => donor[stretch(rng, donor.len())].to_vec(),
        10 => {
            // It keeps every later field of a binary format in its place.
            place.end = bytes.len().min(place.start + 1);
            vec![rng.u8(..8)]
        }
        _ => word(rng, vocabulary(target).0),
    };
    bytes.splice(place, new);
}
