//! Parses and evaluates the signature language. An error is a message that says where.

use porcini_heap::{Cx, Gc, IntoValue, Symbol, Value};

use crate::library::{self, Library};
use crate::signature::{self, Shape, Signature, SignatureRef};
use crate::state::State;
use crate::types::{self, INTEGER_WORDS, Kind, Member, Type, TypeRef};

/// How deep signatures may nest, and how many suffixes a type may have.
const MAX_DEPTH: usize = 100;
const MAX_PARAMETERS: usize = 255;
/// The largest struct that is passed or returned by value.
const MAX_PASSED_BYTES: usize = 1 << 16;

type Parsed<T> = Result<T, String>;

pub struct Parser<'a, 'gc> {
    cx: Cx<'gc>,
    state: Gc<'gc, State<'gc>>,
    text: &'a [u8],
    /// Always at a token, or at the end.
    position: usize,
    depth: usize,
    is_libffi_only: bool,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a, 'gc> Parser<'a, 'gc> {
    pub fn new(cx: Cx<'gc>, state: Gc<'gc, State<'gc>>, text: &'a [u8]) -> Self {
        let mut parser = Self { cx, state, text, position: 0, depth: 0, is_libffi_only: false };
        parser.advance(0);
        parser
    }

    pub fn source(mut self) -> Parsed<Value<'gc>> {
        if self.word().eq_ignore_ascii_case("with") {
            self.advance("with".len());
            self.is_libffi_only = match &*self.word().to_ascii_lowercase() {
                "native" => false,
                "libffi" => true,
                "" => return Err(self.expected("the name of a back end")),
                _ => return Err(self.unknown("back end", "native and libffi")),
            };
            self.advance(self.word().len());
        }
        let has_declared = self.word() == "struct";
        while self.definition()? {}
        let value = match self.word() {
            "default" | "load" => self.library()?,
            _ if self.rest().starts_with(b"(") => self.signature()?.into_value(),
            _ if has_declared && self.rest().is_empty() => Value::NIL,
            _ => return Err(self.expected("'default', 'load', 'struct' or a signature")),
        };
        self.end(value)
    }

    pub fn lone_type(mut self) -> Parsed<TypeRef<'gc>> {
        let ty = self.ty()?;
        let ty = self.lengths(ty)?;
        self.end(ty)
    }

    fn library(&mut self) -> Parsed<Value<'gc>> {
        let file = if self.eat("default") {
            None
        } else {
            self.eat("load");
            Some((self.flags()?, self.file_name()?))
        };
        let mut bindings = Vec::new();
        if self.eat("{") {
            while !self.eat("}") {
                if !self.definition()? {
                    bindings
                        .push((self.name("the name of a function, or '}'")?, self.signature()?));
                    self.expect(";")?;
                }
            }
        }
        // Loading runs code, so it waits until the text is known to be right.
        self.end(())?;
        let library = Library::open(self.cx, file)?;
        for (name, signature) in bindings {
            let (name, cx) = (Symbol::new(self.cx, name), self.cx);
            let address = library.address_of(name)?;
            let function = signature::bind(cx, signature, address, name.into_value(), Value::NIL);
            library.define(cx, name, function.into_value());
        }
        Ok(library.into_value())
    }

    fn flags(&mut self) -> Parsed<i32> {
        let mut flags = 0;
        if self.eat("(") {
            loop {
                let known = library::FLAGS.iter().find(|(name, _)| *name == self.word());
                let names = || library::FLAGS.map(|(name, _)| name).join(", ");
                flags |= known.ok_or_else(|| self.unknown("flag", &names()))?.1;
                self.advance(self.word().len());
                if !self.eat("|") {
                    break self.expect(")")?;
                }
            }
        }
        Ok(flags)
    }

    fn file_name(&mut self) -> Parsed<&'a [u8]> {
        let (name, quotes) = match self.rest() {
            [quote @ (b'"' | b'\''), rest @ ..] => {
                let end = memchr::memchr(*quote, rest);
                (&rest[..end.ok_or_else(|| self.error("the file name has no closing quote"))?], 2)
            }
            rest => {
                let is_part = |&&byte: &&u8| is_word(byte) || b"./-+".contains(&byte);
                (&rest[..rest.iter().take_while(is_part).count()], 0)
            }
        };
        if name.is_empty() {
            return Err(self.expected("a file name"));
        }
        self.advance(name.len() + quotes);
        Ok(name)
    }

    /// Parses the declaration or definition of a struct, if one is next.
    fn definition(&mut self) -> Parsed<bool> {
        if !self.eat("struct") {
            return Ok(false);
        }
        let (start, ty) = (self.position, self.struct_name()?);
        if self.eat("{") {
            let mut members = Vec::new();
            while !self.eat("}") {
                self.members(&mut members)?;
            }
            Type::define(ty, self.cx, members).map_err(|problem| self.error_at(start, &problem))?;
        }
        self.eat(";");
        Ok(true)
    }

    fn struct_name(&mut self) -> Parsed<TypeRef<'gc>> {
        if types::simple(self.word()).is_some() || INTEGER_WORDS.contains(&self.word()) {
            return Err(self.error(&format!("'{}' is a type already", self.word())));
        }
        Ok(Type::structure(self.cx, self.name("the name of a struct")?))
    }

    /// Parses one line of a struct, such as `int *a, b[2];`.
    fn members(&mut self, members: &mut Vec<Member<'gc>>) -> Parsed<()> {
        let start = self.position;
        let base = self.base_type()?;
        loop {
            let (ty, named_at) = (self.stars(base)?, self.position);
            let name = Symbol::new(self.cx, self.name("the name of a member")?);
            if members.iter().any(|member| member.name == name) {
                return Err(self.error_at(named_at, "the struct has this member already"));
            }
            self.check_stored(start, ty)?;
            members.push(Member { name, ty: self.lengths(ty)?, offset: 0 });
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn signature(&mut self) -> Parsed<SignatureRef<'gc>> {
        if self.depth == MAX_DEPTH {
            return Err(self.error("the signature is nested too deeply"));
        }
        self.depth += 1;
        self.expect("(")?;
        let (mut parameters, mut fixed) = (Vec::new(), None);
        while !self.eat(")") {
            if !parameters.is_empty() && !self.eat(",") {
                return Err(self.expected("',' or ')'"));
            }
            if fixed.is_none() && self.eat("...") {
                fixed = Some(parameters.len());
            }
            if parameters.len() == MAX_PARAMETERS {
                return Err(
                    self.error(&format!("a signature has at most {MAX_PARAMETERS} parameters"))
                );
            }
            parameters.push(self.passed_type("a parameter", &[Kind::Void])?);
        }
        self.expect(":")?;
        let result = self.passed_type("a result", &[Kind::Env, Kind::List])?;
        self.depth -= 1;
        let shape = Shape { parameters, fixed, result, is_libffi_only: self.is_libffi_only };
        Ok(Signature::of(self.cx, self.state, shape))
    }

    fn passed_type(&mut self, role: &str, forbidden: &[Kind]) -> Parsed<TypeRef<'gc>> {
        let (start, ty) = (self.position, self.ty()?);
        if forbidden.contains(&ty.kind) {
            return Err(self.error_at(start, &format!("{role} cannot be {}", ty.name)));
        }
        if ty.kind == Kind::Struct {
            self.check_stored(start, ty)?;
        }
        if ty.size.get() > MAX_PASSED_BYTES {
            return Err(self.error_at(start, "the struct is too large to pass by value"));
        }
        Ok(ty)
    }

    fn check_stored(&self, start: usize, ty: TypeRef<'gc>) -> Parsed<()> {
        let problem = match ty.size.get() {
            _ if !ty.kind.can_be_stored() => format!("memory cannot hold {}", ty.name),
            0 => format!("struct {} has not been defined", ty.name),
            _ => return Ok(()),
        };
        Err(self.error_at(start, &problem))
    }

    fn ty(&mut self) -> Parsed<TypeRef<'gc>> {
        if !self.eat("[") {
            let base = self.base_type()?;
            return self.stars(base);
        }
        let (start, base) = (self.position, self.base_type()?);
        let element = self.stars(base)?;
        if !element.kind.can_be_stored() || matches!(element.kind, Kind::Struct | Kind::Function) {
            return Err(
                self.error_at(start, "an array parameter holds numbers, pointers or strings")
            );
        }
        self.expect("]").map(|()| Type::list(self.cx, element))
    }

    fn base_type(&mut self) -> Parsed<TypeRef<'gc>> {
        if self.rest().starts_with(b"(") {
            return self.signature().map(|signature| Type::function(self.cx, signature));
        }
        let is_const = self.eat("const");
        if self.eat("struct") {
            return self.struct_name();
        }
        let (start, mut words) = (self.position, Vec::new());
        while INTEGER_WORDS.contains(&self.word()) {
            words.push(self.name("a type")?);
        }
        let name = self.word();
        if ["FP80", "FP128"].contains(&&*name.to_ascii_uppercase())
            || words == ["long"] && name == "double"
        {
            let name = if words.is_empty() { name } else { "long double" };
            return Err(self.error_at(start, &format!("{name} is not supported")));
        }
        let simple = match words[..] {
            ["char"] if is_const && self.eat("*") => Some((Kind::String, size_of::<usize>())),
            [] => types::simple(self.name("a type")?),
            _ => types::integer(&words),
        };
        let spelling = if words.is_empty() { name.into() } else { words.join(" ") };
        let found = simple.map(|simple| Type::simple(self.cx, simple));
        let found = found.or_else(|| Type::find_struct(self.cx, &spelling));
        found.ok_or_else(|| self.error_at(start, &format!("unknown type '{spelling}'")))
    }

    fn stars(&mut self, mut ty: TypeRef<'gc>) -> Parsed<TypeRef<'gc>> {
        for _ in 0..MAX_DEPTH {
            if !self.rest().starts_with(b"*") {
                return Ok(ty);
            }
            if !ty.kind.can_be_stored() && ty.kind != Kind::Void {
                return Err(self.error(&format!("memory cannot hold {}", ty.name)));
            }
            self.advance(1);
            ty = Type::pointer(self.cx, ty);
        }
        Err(self.error("the type is nested too deeply"))
    }

    /// Parses any `[length]`s, outermost first.
    fn lengths(&mut self, element: TypeRef<'gc>) -> Parsed<TypeRef<'gc>> {
        let (start, mut lengths) = (self.position, Vec::new());
        while lengths.len() < MAX_DEPTH && self.eat("[") {
            self.check_stored(start, element)?;
            lengths.push(self.word().parse().map_err(|_| self.expected("a length"))?);
            self.advance(self.word().len());
            self.expect("]")?;
        }
        let array = lengths
            .into_iter()
            .rev()
            .try_fold(element, |ty, length| Type::array(self.cx, ty, length));
        array.ok_or_else(|| self.error_at(start, "the array is empty or too large"))
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    fn advance(&mut self, length: usize) {
        self.position = self.text.len() - self.rest()[length..].trim_ascii_start().len();
    }

    /// The letters and digits that are next.
    fn word(&self) -> &'a str {
        let length = self.rest().iter().take_while(|&&byte| is_word(byte)).count();
        str::from_utf8(&self.rest()[..length]).unwrap_or_default()
    }

    fn name(&mut self, what: &str) -> Parsed<&'a str> {
        let name = self.word();
        if !name.starts_with(|first: char| !first.is_ascii_digit()) {
            return Err(self.expected(what));
        }
        self.advance(name.len());
        Ok(name)
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_keyword = token.bytes().all(is_word);
        let is_next = if is_keyword {
            self.word() == token
        } else {
            self.rest().starts_with(token.as_bytes())
        };
        if is_next {
            self.advance(token.len());
        }
        is_next
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    fn end<T>(&self, value: T) -> Parsed<T> {
        if self.rest().is_empty() { Ok(value) } else { Err(self.expected("the end")) }
    }

    fn expected(&self, what: &str) -> String {
        let found = match (self.word(), self.rest()) {
            (_, []) => "the end".into(),
            ("", [byte, ..]) => format!("'{}'", byte.escape_ascii()),
            (word, _) => format!("'{word}'"),
        };
        self.error(&format!("expected {what}, found {found}"))
    }

    fn unknown(&self, what: &str, known: &str) -> String {
        self.error(&format!("unknown {what} '{}' (there are {known})", self.word()))
    }

    fn error(&self, problem: &str) -> String {
        self.error_at(self.position, problem)
    }

    fn error_at(&self, position: usize, problem: &str) -> String {
        let before = &self.text[..position];
        let column = position - memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1) + 1;
        if self.text.contains(&b'\n') {
            let line = 1 + memchr::memchr_iter(b'\n', before).count();
            return format!("{problem} at line {line}, column {column} of the signature");
        }
        format!("{problem} at column {column} of the signature")
    }
}
