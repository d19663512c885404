//! Signatures, and the guest functions that are bound to them.

use std::rc::Rc;

use libffi::middle as ffi;
use porcini_graph::stage::native::{FLOAT_REGISTERS, INTEGER_REGISTERS, IS_SUPPORTED};
use porcini_heap::{Cx, Field, Gc, IntoValue, Str, Symbol, Value};
use porcini_macros::{HeapType, Staged, Trace, export};
use porcini_runtime::{Function, Interop, Outcome, Prototype, Result};

use crate::host::Host;
use crate::language;
use crate::state::State;
use crate::types::{Kind, Type, TypeRef};

pub type SignatureRef<'gc> = Gc<'gc, Signature<'gc>>;

/// What the text of a signature says.
#[derive(Trace)]
pub struct Shape<'gc> {
    pub parameters: Vec<TypeRef<'gc>>,
    /// How many come before the variadic ones, if there are any.
    pub fixed: Option<usize>,
    pub result: TypeRef<'gc>,
    pub is_libffi_only: bool,
}

/// A context has one for each shape, which never moves.
#[derive(HeapType, Staged, Trace)]
pub struct Signature<'gc> {
    pub shape: Shape<'gc>,
    #[trace(skip)]
    pub name: String,
    #[trace(skip)]
    pub registers: Registers,
    #[trace(skip)]
    pub interface: ffi::Cif,
    #[trace(skip)]
    pub host: &'static Host,
    /// The code that calls C, and the code that C calls. Each is made on first use.
    caller: Field<Option<Gc<'gc, Prototype<'gc>>>>,
    server: Field<Option<Gc<'gc, Function<'gc>>>>,
}

/// Which argument goes in each register.
#[derive(Clone, Copy, Default, Staged)]
pub struct Registers {
    /// Whether they hold all the arguments and the result. Otherwise the rest means nothing.
    pub suffice: bool,
    pub integer_count: usize,
    pub float_count: usize,
    pub integers: [u8; INTEGER_REGISTERS],
    pub floats: [u8; FLOAT_REGISTERS],
    pub returns_float: bool,
}

impl Registers {
    fn assign(shape: &Shape<'_>) -> Option<Self> {
        let is_float = |ty: &Type| matches!(ty.kind, Kind::Float | Kind::Double);
        let has_struct =
            shape.parameters.iter().chain([&shape.result]).any(|ty| ty.kind == Kind::Struct);
        let suffice = IS_SUPPORTED && !has_struct && shape.fixed.is_none() && !shape.is_libffi_only;
        let mut registers =
            Self { suffice, returns_float: is_float(&shape.result), ..Self::default() };
        for (position, ty) in (0..).zip(&shape.parameters) {
            let (class, count): (&mut [u8], _) = match is_float(ty) {
                true => (&mut registers.floats, &mut registers.float_count),
                false => (&mut registers.integers, &mut registers.integer_count),
            };
            *class.get_mut(*count)? = position;
            *count += 1;
        }
        Some(registers)
    }

    /// The register of a parameter, if they suffice. Those for floats follow those for integers.
    pub fn holding(&self, position: usize) -> Option<usize> {
        let integers = self.integers[..self.integer_count].iter().zip(0..);
        let floats = self.floats[..self.float_count].iter().zip(INTEGER_REGISTERS..);
        let found = integers.chain(floats).find(|&(&held, _)| usize::from(held) == position);
        found.filter(|_| self.suffice).map(|(_, register)| register)
    }
}

impl<'gc> Signature<'gc> {
    pub fn of(cx: Cx<'gc>, state: Gc<'gc, State<'gc>>, mut shape: Shape<'gc>) -> SignatureRef<'gc> {
        let fixed = shape.fixed.unwrap_or(shape.parameters.len());
        for ty in shape.parameters[fixed..].iter_mut().filter(|ty| ty.kind == Kind::Float) {
            *ty = Type::simple(cx, (Kind::Double, size_of::<f64>()));
        }
        let parameters = shape.parameters.iter().enumerate();
        let names = parameters.clone().map(|(position, ty)| {
            format!("{}{}", if position == fixed { "..." } else { "" }, ty.name)
        });
        let prefix = if shape.is_libffi_only { "with libffi " } else { "" };
        let name =
            format!("{prefix}({}):{}", names.collect::<Vec<_>>().join(", "), shape.result.name);
        // A word that has been extended from a narrower type is also an `int`.
        let promoted = |(position, ty): (usize, &TypeRef)| match ty.size.get() {
            1 | 2 if position >= fixed && ty.kind != Kind::Struct => ffi::Type::c_int(),
            _ => ty.for_libffi(),
        };
        let (types, result) =
            (parameters.map(promoted).collect::<Vec<_>>(), shape.result.for_libffi());
        state.intern(cx, &format!("@{name}"), || {
            let signature = Self {
                interface: match shape.fixed {
                    Some(fixed) => ffi::Cif::new_variadic(types, fixed, result),
                    None => ffi::Cif::new(types, result),
                },
                registers: Registers::assign(&shape).unwrap_or_default(),
                // SAFETY: the state keeps it until the heap is dropped, and no destructor uses this.
                host: unsafe { &*Rc::as_ptr(&state.host) },
                shape,
                name,
                caller: Field::default(),
                server: Field::default(),
            };
            Gc::tenured(cx, signature)
        })
    }

    /// The types for which the guest gives or gets a value.
    pub fn guest_parameters(&self) -> impl Iterator<Item = (usize, TypeRef<'gc>)> {
        self.shape.parameters.iter().copied().enumerate().filter(|(_, ty)| ty.kind != Kind::Env)
    }

    pub fn server(this: SignatureRef<'gc>, cx: Cx<'gc>) -> Gc<'gc, Function<'gc>> {
        let server = this.server.get().unwrap_or_else(|| language::server(cx, this));
        this.set(cx, &this.server, Some(server));
        server
    }
}

/// What a bound function captures.
pub const ADDRESS: usize = 0;
pub const NAME: usize = 1;

/// The function that calls an address. It keeps the owner alive, and errors use any name.
pub fn bind<'gc>(
    cx: Cx<'gc>,
    signature: SignatureRef<'gc>,
    address: usize,
    name: Value<'gc>,
    owner: Value<'gc>,
) -> Gc<'gc, Function<'gc>> {
    let caller = signature.caller.get().unwrap_or_else(|| language::caller(cx, signature));
    signature.set(cx, &signature.caller, Some(caller));
    Function::new(cx, caller, &[Value::int(address as i64), name, owner])
}

/// What a function captures, if it is a bound one.
pub fn captured<'gc>(cx: Cx<'gc>, value: Value<'gc>, index: usize) -> Option<Value<'gc>> {
    let function =
        value.cast::<Gc<Function>>().filter(|it| language::is_caller(&it.prototype()))?;
    Some(Function::capture(function, index).get(cx))
}

#[export(Interop)]
impl SignatureInterop {
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: SignatureRef<'gc>) -> Gc<'gc, Str> {
        Str::new(cx, "native signature")
    }

    #[boundary(pure)]
    fn display<'gc>(cx: Cx<'gc>, this: SignatureRef<'gc>) -> Result<Outcome<'gc>> {
        Ok(Outcome::Value(Str::new(cx, &this.name).into_value()))
    }

    #[boundary(pure)]
    fn method<'gc>(
        cx: Cx<'gc>,
        this: SignatureRef<'gc>,
        name: Symbol<'gc>,
    ) -> Option<Gc<'gc, Function<'gc>>> {
        match name.bytes() {
            b"bind" => Some(State::existing(cx).bind),
            b"createClosure" => Some(State::existing(cx).create_closure),
            _ => None,
        }
    }

    fn read_member<'gc>(
        cx: Cx<'gc>,
        this: SignatureRef<'gc>,
        name: Symbol<'gc>,
    ) -> Result<Option<Outcome<'gc>>> {
        let Some(method) = Self::method(cx, this, name) else { return Ok(None) };
        Ok(Some(Outcome::Value(method.into_value())))
    }
}
