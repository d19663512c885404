//! The `math` module.

use std::cell::Cell;
use std::ffi::c_int;
use std::hash::{BuildHasher, RandomState};

use porcini::{Result, Runtime, Symbol, Values};

use super::arguments::{Args, Argument};
use super::define::{Arity, Draft, bytecode, checked, leaf, native};
use super::intrinsics::*;
use crate::State;

pub fn open(module: &mut Draft<'_>) {
    let cx = module.cx;
    module.set("pi", std::f64::consts::PI);
    module.set("huge", f64::INFINITY);
    module.set("maxinteger", i64::MAX);
    module.set("mininteger", i64::MIN);
    module.intrinsic::<Floor, 1>("math.floor", Arity::Single);
    module.intrinsic::<Ceiling, 1>("math.ceil", Arity::Single);
    module.intrinsic::<Absolute, 1>("math.abs", Arity::Single);
    module.intrinsic::<SquareRoot, 1>("math.sqrt", Arity::Single);
    module.intrinsic::<Sine, 1>("math.sin", Arity::Single);
    module.intrinsic::<Cosine, 1>("math.cos", Arity::Single);
    module.intrinsic::<Exponential, 1>("math.exp", Arity::Single);
    module.intrinsic::<Logarithm, 2>("math.log", Arity::Single);
    module.intrinsic::<Minimum, 3>("math.min", Arity::Variadic);
    module.intrinsic::<Maximum, 3>("math.max", Arity::Variadic);
    module.intrinsic::<Remainder, 2>("math.fmod", Arity::Single);
    module.intrinsic::<ToInteger, 1>("math.tointeger", Arity::Single);
    module.add(bytecode(cx, "math.type", Arity::Single, |cx, tree, [value]| {
        let [integer, float] =
            ["integer", "float"].map(|name| tree.constant(Symbol::new(cx, name)));
        let value = checked::<PresentArgument>(tree, value, 0);
        let name = tree.operation::<NumberType>(&[value, integer, float]);
        tree.return_values(&[name], None)
    }));
    let arc_tangent = native(cx, "math.atan", leaf!(arc_tangent), &[]);
    module.add(arc_tangent);
    module.natives(&[
        ("math.tan", leaf!(|args| args.give(args.at(0).float()?.tan()))),
        ("math.asin", leaf!(|args| args.give(args.at(0).float()?.asin()))),
        ("math.acos", leaf!(|args| args.give(args.at(0).float()?.acos()))),
        ("math.deg", leaf!(|args| args.give(args.at(0).float()?.to_degrees()))),
        ("math.rad", leaf!(|args| args.give(args.at(0).float()?.to_radians()))),
        (
            "math.ult",
            leaf!(|args| args.give((args.at(0).integer()? as u64) < args.at(1).integer()? as u64)),
        ),
        ("math.modf", leaf!(split)),
        ("math.random", leaf!(random)),
        ("math.randomseed", leaf!(random_seed)),
    ]);
    // The reference is built to keep these from Lua 5.2.
    module.set("atan2", arc_tangent);
    module.natives(&[
        ("math.cosh", leaf!(|args| args.give(args.at(0).float()?.cosh()))),
        ("math.sinh", leaf!(|args| args.give(args.at(0).float()?.sinh()))),
        ("math.tanh", leaf!(|args| args.give(args.at(0).float()?.tanh()))),
        ("math.log10", leaf!(|args| args.give(args.at(0).float()?.log10()))),
        ("math.pow", leaf!(|args| args.give(args.at(0).float()?.powf(args.at(1).float()?)))),
        (
            "math.ldexp",
            leaf!(|args| args.give(ldexp(args.at(0).float()?, args.at(1).integer()? as c_int))),
        ),
        ("math.frexp", leaf!(fraction_and_exponent)),
    ]);
}

// SAFETY: these are the C library's declarations, and the functions accept every value.
unsafe extern "C" {
    safe fn ldexp(fraction: f64, exponent: c_int) -> f64;
    safe fn frexp(number: f64, exponent: &mut c_int) -> f64;
}

fn fraction_and_exponent<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let mut exponent = 0;
    args.give((frexp(args.at(0).float()?, &mut exponent), i64::from(exponent)))
}

fn arc_tangent<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    args.give(args.at(0).float()?.atan2(args.at(1).optional(Argument::float)?.unwrap_or(1.0)))
}

fn split<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    if let Some(integer) = args.at(0).or_nil().cast::<i64>() {
        return args.give((integer, 0.0));
    }
    let number = args.at(0).float()?;
    let whole = number.trunc();
    args.give((narrowed(whole), if number == whole { 0.0 } else { number - whole }))
}

/// The xoshiro256** generator, seeded so that it gives the numbers that PUC Lua gives.
pub struct Generator(Cell<[u64; 4]>);

impl Generator {
    pub fn unpredictable() -> Self {
        let generator = Self(Cell::default());
        generator.seed(unpredictable_seed());
        generator
    }

    fn seed(&self, (first, second): (i64, i64)) {
        self.0.set([first as u64, 0xFF, second as u64, 0]);
        // The first outputs still resemble the seed.
        for _ in 0..16 {
            self.next();
        }
    }

    fn next(&self) -> u64 {
        let [a, b, c, d] = self.0.get();
        self.0.set([a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 17), (b ^ d).rotate_left(45)]);
        b.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    /// A number from zero to a limit, all equally likely.
    fn up_to(&self, limit: u64) -> u64 {
        let mask = u64::MAX.unbounded_shr(limit.leading_zeros());
        loop {
            let candidate = self.next() & mask;
            if candidate <= limit {
                return candidate;
            }
        }
    }
}

fn unpredictable_seed() -> (i64, i64) {
    let hasher = RandomState::new();
    (hasher.hash_one(1) as i64, hasher.hash_one(2) as i64)
}

fn random<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let generator = &State::of(args.cx).as_ref().generator;
    let (low, high) = match args.values.len() {
        0 => return args.give((generator.next() >> 11) as f64 / (1u64 << 53) as f64),
        1 => match args.at(0).integer()? {
            0 => return args.give(generator.next() as i64),
            high => (1, high),
        },
        2 => (args.at(0).integer()?, args.at(1).integer()?),
        _ => return Err(args.cx.fault("wrong number of arguments")),
    };
    args.at(0).require(low <= high, "interval is empty")?;
    args.give(low.wrapping_add_unsigned(generator.up_to(high.abs_diff(low))))
}

fn random_seed<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let seed = match args.values {
        [] => unpredictable_seed(),
        _ => (args.at(0).integer()?, args.at(1).integer_or(0)?),
    };
    State::of(args.cx).generator.seed(seed);
    args.give(seed)
}
