//! How each seed's program is run, besides by the interpreter.
//!
//! Compiling is nearly all the cost. So most programs get low thresholds, which let profiles settle
//! and then compile little, and the costly modes take turns.

use fastrand::Rng;

/// The options of a run, and the length of a program that suits them.
pub struct Plan {
    pub name: &'static str,
    pub options: Vec<String>,
    /// After how many ticks its code is certain to be compiled.
    pub span: u32,
}

/// When code is compiled.
enum Heat {
    /// With thresholds of about a hundred.
    Soon,
    /// As the stress modes say, for a program with this span.
    Unchanged(u32),
}

/// A name, how many seeds in each 64 get it, and its stress modes.
const PLANS: [(&str, u64, &str, Heat); 8] = [
    ("foreground", 28, "foreground", Heat::Soon),
    ("foreground,gc", 28, "foreground,gc", Heat::Soon),
    ("deopt", 2, "deopt", Heat::Soon),
    ("deopt,gc", 2, "deopt,gc", Heat::Soon),
    ("compile", 1, "compile", Heat::Unchanged(6)),
    ("compile,gc", 1, "compile,gc", Heat::Unchanged(6)),
    ("graph", 1, "graph", Heat::Unchanged(6)),
    ("defaults", 1, "", Heat::Unchanged(30_000)),
];

impl Plan {
    pub fn of(seed: u64) -> Self {
        let mut turns = PLANS.iter().flat_map(|plan| (0..plan.1).map(move |_| plan));
        // An odd stride spreads each plan's turns over the round.
        let (name, _, stress, heat) =
            turns.nth((seed % 64 * 37 % 64) as usize).expect("the shares add up to 64");
        let mut options =
            Vec::from_iter((!stress.is_empty()).then(|| format!("--stress={stress}")));
        let mut rng = Rng::with_seed(!seed);
        let span = match *heat {
            Heat::Unchanged(span) => span,
            Heat::Soon => {
                let iterations = rng.u32(64..96);
                // With the higher ones, most functions run only inlined or in the interpreter.
                let calls = iterations * [1, 3, 50, 50, 50][rng.usize(..5)];
                options.push(format!("--hot-iterations={iterations}"));
                options.push(format!("--hot-calls={calls}"));
                // A limit on work puts counting into all code.
                options.extend((rng.u8(..16) == 0).then(|| "--max-work=1000000000".into()));
                iterations + 32
            }
        };
        Self { name, options, span }
    }

    /// Whether an exit from compiled code may have been forced.
    pub fn forces_exits(&self) -> bool {
        self.name.contains("deopt")
    }
}
