//! Generates C functions with random signatures, and a Lua program that calls them and is called back.

use std::fmt::Write;

use fastrand::Rng;

/// A type with one value, as each side spells them.
struct Sample {
    name: String,
    c: String,
    lua: String,
    /// The path to each scalar in it, with the value there in C.
    scalars: Vec<(String, String)>,
}

struct Generator {
    random: Rng,
    /// Text that C and the signature language both take.
    structs: String,
    count: usize,
}

impl Generator {
    fn scalar(&mut self) -> Sample {
        let (bits, raw) = (8 << self.random.u32(0..4), self.random.u64(..));
        let float = f64::from(self.random.i32(-1 << 20..1 << 20)) / 64.0;
        let (name, lua) = match self.random.u8(0..9) {
            0 | 1 => (format!("int{bits}_t"), (raw as i64 >> (64 - bits)).to_string()),
            2 | 3 => (format!("uint{bits}_t"), format!("{:#x}", raw >> (64 - bits))),
            4 | 5 => ("float".into(), format!("{float:?}")),
            6 | 7 => ("double".into(), format!("{:?}", float / 3.0)),
            _ => ("bool".into(), self.random.bool().to_string()),
        };
        Sample { name, c: lua.clone(), scalars: vec![(String::new(), lua.clone())], lua }
    }

    fn structure(&mut self, depth: u32) -> Sample {
        let (mut members, mut c, mut lua, mut scalars) =
            (String::new(), String::new(), String::new(), Vec::new());
        for index in 0..self.random.usize(1..5) {
            let member = if depth < 2 && self.random.u8(0..6) == 0 {
                self.structure(depth + 1)
            } else {
                self.scalar()
            };
            let is_array = self.random.u8(0..6) == 0;
            let spelled =
                |value: &str| if is_array { format!("{{{value}, {value}}}") } else { value.into() };
            write!(members, "{} m{index}{}; ", member.name, if is_array { "[2]" } else { "" })
                .unwrap();
            write!(c, "{}, ", spelled(&member.c)).unwrap();
            write!(lua, "m{index} = {}, ", spelled(&member.lua)).unwrap();
            for element in if is_array { &["[0]", "[1]"][..] } else { &[""] } {
                let within = |(path, value): &(String, String)| {
                    (format!(".m{index}{element}{path}"), value.clone())
                };
                scalars.extend(member.scalars.iter().map(within));
            }
        }
        self.count += 1;
        let name = format!("struct s{}", self.count);
        writeln!(self.structs, "{name} {{ {members}}};").unwrap();
        Sample { name, c: format!("{{{c}}}"), lua: format!("{{{lua}}}"), scalars }
    }

    fn any(&mut self, has_structs: bool) -> Sample {
        if has_structs && self.random.u8(0..3) == 0 { self.structure(0) } else { self.scalar() }
    }
}

/// C that counts the scalars of a variable that are not the sample's.
fn checks(variable: &str, sample: &Sample) -> String {
    sample
        .scalars
        .iter()
        .map(|(path, value)| format!("wrong += {variable}{path} != {value}; "))
        .collect()
}

fn list(samples: &[Sample], each: impl Fn(usize, &Sample) -> String, separator: &str) -> String {
    samples
        .iter()
        .enumerate()
        .map(|(index, sample)| each(index, sample))
        .collect::<Vec<_>>()
        .join(separator)
}

const DRIVER: &str = r##"
local function same(found, expected)
  if type(expected) ~= "table" then return found == expected end
  for key, value in pairs(expected) do if not same(found[key], value) then return false end end
  return true
end
local function call_all()
  for index, case in ipairs(cases) do
    for _ = 1, 3 do assert(same(case.call(), case.result) and library.count_wrong() == 0, index) end
  end
end
call_all()
local served = 0
for index, case in ipairs(cases) do
  case.call_back(function(...)
    assert(select("#", ...) == #case.arguments and same({ ... }, case.arguments), index)
    served = served + 1
    return case.result
  end)
  assert(library.count_wrong() == 0, index)
end
-- While a closure exists, calls take another path.
local closure = nfi.eval("():void"):createClosure(print)
call_all()
print(served // #cases) --> 3
"##;

/// The C and the Lua for this many signatures.
pub fn generate(seed: u64, count: usize) -> (String, String) {
    let mut generator =
        Generator { random: Rng::with_seed(seed), structs: String::new(), count: 0 };
    let (mut functions, mut bindings, mut cases) = (String::new(), String::new(), String::new());
    for case in 0..count {
        let has_structs = generator.random.bool();
        let parameters: Vec<_> =
            (0..generator.random.usize(0..=20)).map(|_| generator.any(has_structs)).collect();
        let result = generator.any(has_structs);
        let (returns, value) = (&result.name, &result.c);
        let types = list(&parameters, |_, it| it.name.clone(), ", ");
        let declared = list(&parameters, |index, it| format!("{} a{index}", it.name), ", ");
        let checked = list(&parameters, |index, it| checks(&format!("a{index}"), it), "");
        let passed = list(&parameters, |_, it| format!("({}){}", it.name, it.c), ", ");
        let (arguments, replied) =
            (list(&parameters, |_, it| it.lua.clone(), ", "), checks("r", &result));
        writeln!(
            functions,
            "{returns} f{case}({declared}) {{ {checked} return ({returns}){value}; }}"
        )
        .unwrap();
        writeln!(
            functions,
            "void g{case}({returns} (*f)({types})) {{ for (int i = 0; i < 3; i++) {{ {returns} r = f({passed}); {replied} }} }}"
        )
        .unwrap();
        writeln!(bindings, "f{case}({types}):{returns}; g{case}(({types}):{returns}):void;")
            .unwrap();
        writeln!(
            cases,
            "{{ call = function() return (library.f{case}({arguments})) end, call_back = library.g{case}, \
               arguments = {{ {arguments} }}, result = {} }},",
            result.lua
        )
        .unwrap();
    }
    let structs = generator.structs;
    let c = format!(
        "#include <stdbool.h>\n#include <stdint.h>\nstatic int wrong;\n\
         int count_wrong(void) {{ return wrong; }}\n{structs}{functions}"
    );
    let lua = format!(
        "local nfi = require 'nfi'\n\
         local library = nfi.eval [[{structs} load './libtest.so' {{ count_wrong():int; {bindings} }}]]\n\
         local cases = {{\n{cases}}}{DRIVER}"
    );
    (c, lua)
}
