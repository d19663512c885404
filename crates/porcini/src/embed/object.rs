//! Rust values as guest objects.
//!
//! All are one heap type, which holds the value and the members of its type. A borrow lasts only
//! while no guest code runs, so two can meet only as the arguments of one call.

use std::any::{Any, TypeId};
use std::cell::{Ref, RefCell, RefMut};
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::function::{Raised, leaf, shielded};
use super::{Error, FromGuest, Guest, Handle, HostFunction, Maker, Raw, Result, ToGuest};
use crate::{
    Cx, Entry, Function, Gc, HeapType, Interop, IntoValue, Outcome, Owned, Root, Runtime, Str,
    Subject, Symbol, Thrown, Trace, Value, export,
};

/// A Rust type whose values the guest can use as objects. Derive it.
///
/// The derive also makes the type a [`ToGuest`], which moves a value into the guest, and lets host
/// functions take references to it.
pub trait HostObject: Any + Send + Sized {
    /// What errors call it.
    const NAME: &'static str;

    /// Lists its fields and methods. That happens once in each context.
    fn describe(class: &mut Class<'_, Self>);

    /// The memory that a value owns beyond its own size, for the heap's limit.
    fn owned_bytes(&self) -> usize {
        0
    }
}

/// What `#[host_methods]` overrides, with an inherent function of the same name.
pub trait NoMethods: HostObject {
    /// Lists no methods.
    fn __describe_methods(_: &mut Class<'_, Self>) {}
}

impl<T: HostObject> NoMethods for T {}

/// The members of a [`HostObject`], while they are being listed.
pub struct Class<'gc, T> {
    cx: Cx<'gc>,
    members: Vec<Member<'gc>>,
    object: PhantomData<T>,
}

/// Its result fits in registers, so a failure goes in the last parameter.
type Getter = Box<
    dyn for<'gc> Fn(&Member<'gc>, Cx<'gc>, Gc<'gc, Hosted<'gc>>, &mut Option<Thrown>) -> Value<'gc>,
>;
type Setter = Box<dyn for<'gc> Fn(Raw<'gc>, Raw<'gc>) -> Result<()>>;

#[derive(Trace)]
struct Member<'gc> {
    name: Symbol<'gc>,
    method: Option<Gc<'gc, Function<'gc>>>,
    #[trace(skip)]
    getter: Option<Getter>,
    #[trace(skip)]
    setter: Option<Setter>,
}

impl<'gc, T: HostObject> Class<'gc, T> {
    fn member(&mut self, name: &str) -> &mut Member<'gc> {
        let name = Symbol::new(self.cx, name);
        let index =
            self.members.iter().position(|member| member.name == name).unwrap_or_else(|| {
                self.members.push(Member { name, method: None, getter: None, setter: None });
                self.members.len() - 1
            });
        &mut self.members[index]
    }

    /// Adds a field that the guest can read.
    pub fn getter<V: ToGuest>(&mut self, name: &str, get: impl Fn(&T) -> V + Send + 'static) {
        self.member(name).getter = Some(Box::new(move |member, cx, this, failure| {
            let maker = Maker(cx);
            let value = member.run(cx, || maker.make(get(&*borrow(maker.raw(this))?)));
            value.map_err(|thrown| *failure = Some(thrown)).unwrap_or_default()
        }));
    }

    /// Adds a field that the guest can write.
    pub fn setter<V: FromGuest>(&mut self, name: &str, set: impl Fn(&mut T, V) + Send + 'static) {
        self.member(name).setter = Some(Box::new(move |this, value| {
            let value = V::from_guest(value)?;
            borrow_mut(this).map(|mut this| set(&mut this, value))
        }));
    }

    /// Adds a method, whose first parameter is a reference to the object.
    pub fn method<S>(&mut self, name: &str, method: impl HostFunction<S>) {
        self.member(name).method = Some(leaf(self.cx, name, method));
    }
}

#[derive(HeapType, Trace)]
struct Members<'gc> {
    type_name: &'static str,
    #[trace(skip)]
    type_id: TypeId,
    all: Vec<Member<'gc>>,
}

/// The members of each type that a context has met.
#[derive(HeapType, Trace)]
struct Classes<'gc>(Owned<Vec<Gc<'gc, Members<'gc>>>>);

#[derive(HeapType, Trace)]
struct Hosted<'gc> {
    members: Gc<'gc, Members<'gc>>,
    place: Place,
}

struct Place(RefCell<Ownership>, usize);

enum Ownership {
    Owned(Box<dyn Any>),
    Lent { value: NonNull<dyn Any>, is_mutable: bool },
    Returned,
}

// SAFETY: what it holds is `'static`, and so no reference into the heap.
unsafe impl Trace for Place {
    fn trace(&mut self, _: &mut crate::Tracer) {}

    fn owned_bytes(&self) -> usize {
        self.1
    }
}

pub(super) fn set_up(cx: Cx<'_>) {
    cx.set_state(Gc::tenured(cx, Classes(Owned::default())));
    HostedInterop::register(cx);
}

fn members_of<'gc, T: HostObject>(cx: Cx<'gc>) -> Gc<'gc, Members<'gc>> {
    let classes = cx.state::<Classes>().expect("only an embedded context has host values");
    let type_id = TypeId::of::<T>();
    let known = classes.0.borrow().iter().copied().find(|members| members.type_id == type_id);
    known.unwrap_or_else(|| {
        let mut class = Class { cx, members: Vec::new(), object: PhantomData };
        T::describe(&mut class);
        let members = Gc::tenured(cx, Members { type_name: T::NAME, type_id, all: class.members });
        *classes.borrow_mut(cx, &classes.0).push_mut(members)
    })
}

fn host<T: HostObject>(cx: Cx<'_>, ownership: Ownership, bytes: usize) -> Value<'_> {
    let place = Place(RefCell::new(ownership), bytes);
    Gc::owning(cx, Hosted { members: members_of::<T>(cx), place }).into_value()
}

/// Moves a value into the guest.
pub fn hosted<T: HostObject>(maker: Maker<'_>, value: T) -> Raw<'_> {
    let bytes = size_of::<T>() + value.owned_bytes();
    maker.raw(host::<T>(maker.0, Ownership::Owned(Box::new(value)), bytes))
}

#[inline]
fn place_of<'gc, T: HostObject>(raw: Raw<'gc>) -> Result<&'gc RefCell<Ownership>> {
    match raw.value.cast::<Gc<Hosted>>() {
        Some(hosted) if hosted.members.type_id == TypeId::of::<T>() => Ok(&hosted.as_ref().place.0),
        _ => Err(raw.mismatch(T::NAME)),
    }
}

#[cold]
fn refusal<T: HostObject>(reason: &str) -> Error {
    Error::conversion(format_args!("the {} {reason}", T::NAME))
}

/// The Rust value of an object.
#[inline]
pub fn borrow<T: HostObject>(raw: Raw<'_>) -> Result<Ref<'_, T>> {
    let place = place_of::<T>(raw)?.try_borrow().map_err(|_| refusal::<T>("is being changed"))?;
    let value = Ref::filter_map(place, |place| match place {
        // SAFETY: its members are those of its type.
        Ownership::Owned(value) => Some(unsafe { NonNull::from_ref(&**value).cast().as_ref() }),
        // SAFETY: as above, and the loan has not ended.
        Ownership::Lent { value, .. } => Some(unsafe { value.cast().as_ref() }),
        Ownership::Returned => None,
    });
    value.map_err(|_| refusal::<T>("is no longer lent"))
}

/// As [`borrow`], in order to change it.
#[inline]
pub fn borrow_mut<T: HostObject>(raw: Raw<'_>) -> Result<RefMut<'_, T>> {
    let place = place_of::<T>(raw)?.try_borrow_mut().map_err(|_| refusal::<T>("is in use"))?;
    let value = RefMut::filter_map(place, |place| match place {
        // SAFETY: its members are those of its type.
        Ownership::Owned(value) => Some(unsafe { NonNull::from_mut(&mut **value).cast().as_mut() }),
        // SAFETY: as above, and the loan is exclusive and has not ended.
        Ownership::Lent { value, is_mutable: true } => Some(unsafe { value.cast().as_mut() }),
        _ => None,
    });
    value.map_err(|place| match *place {
        Ownership::Returned => refusal::<T>("is no longer lent"),
        _ => refusal::<T>("is lent only for reading"),
    })
}

/// Ends a loan when it is dropped.
struct Loan<'a> {
    guest: &'a mut Guest,
    object: Root,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.guest.with(|maker| {
            let object = self.object.get(maker.0).cast::<Gc<Hosted>>();
            object.map(|object| object.place.0.replace(Ownership::Returned));
        });
    }
}

impl Guest {
    /// Lets the guest read a value while an action runs. Afterwards any use of the object is an error.
    pub fn lend<T: HostObject, R>(
        &mut self,
        value: &T,
        action: impl FnOnce(&mut Self, &Handle) -> R,
    ) -> R {
        self.loan::<T, R>(NonNull::from_ref(value), false, action)
    }

    /// As [`Guest::lend`], and lets the guest change the value.
    pub fn lend_mut<T: HostObject, R>(
        &mut self,
        value: &mut T,
        action: impl FnOnce(&mut Self, &Handle) -> R,
    ) -> R {
        self.loan::<T, R>(NonNull::from_mut(value), true, action)
    }

    fn loan<T: HostObject, R>(
        &mut self,
        value: NonNull<T>,
        is_mutable: bool,
        action: impl FnOnce(&mut Self, &Handle) -> R,
    ) -> R {
        let (handle, object) = self.with(|maker| {
            let object = host::<T>(maker.0, Ownership::Lent { value, is_mutable }, 0);
            (maker.keep(object), maker.0.root(object))
        });
        let loan = Loan { guest: self, object };
        action(loan.guest, &handle)
    }

    /// Shows the Rust value of an object.
    pub fn borrow<T: HostObject, R>(
        &mut self,
        object: &Handle,
        action: impl FnOnce(&T) -> R,
    ) -> Result<R> {
        self.with(|maker| Ok(action(&*borrow(maker.raw(maker.get(object)?))?)))
    }

    /// As [`Guest::borrow`], in order to change it.
    pub fn borrow_mut<T: HostObject, R>(
        &mut self,
        object: &Handle,
        action: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        self.with(|maker| Ok(action(&mut *borrow_mut(maker.raw(maker.get(object)?))?)))
    }
}

impl<'gc> Member<'gc> {
    #[inline]
    fn named(object: Gc<'gc, Hosted<'gc>>, name: Symbol<'gc>) -> Option<&'gc Self> {
        object.members.as_ref().all.iter().find(|member| member.name == name)
    }

    #[inline(always)]
    fn read(&self, cx: Cx<'gc>, object: Gc<'gc, Hosted<'gc>>) -> crate::Result<Option<Value<'gc>>> {
        let Some(get) = &self.getter else { return Ok(self.method.map(IntoValue::into_value)) };
        let mut failure = None;
        let value = get(self, cx, object, &mut failure);
        failure.map_or(Ok(Some(value)), Err)
    }

    #[inline(always)]
    fn run<T>(&self, cx: Cx<'gc>, accessor: impl FnOnce() -> Result<T>) -> crate::Result<T> {
        let raise = |error: Error| {
            let field = format!("field '{}'", self.name.bytes().escape_ascii());
            Raised(error.within(field).raise(cx, Subject::None))
        };
        shielded(cx, || accessor().map_err(raise))
    }
}

#[export(Interop)]
impl HostedInterop {
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: Gc<'gc, Hosted<'gc>>) -> Gc<'gc, Str> {
        Str::new(cx, this.members.type_name)
    }

    fn read_member<'gc>(
        cx: Cx<'gc>,
        this: Gc<'gc, Hosted<'gc>>,
        name: Symbol<'gc>,
    ) -> crate::Result<Option<Outcome<'gc>>> {
        Ok(if let Some(value) = read(cx, this, name)? { Some(Outcome::Value(value)) } else { None })
    }

    fn write_member<'gc>(
        cx: Cx<'gc>,
        this: Gc<'gc, Hosted<'gc>>,
        name: Symbol<'gc>,
        value: Value<'gc>,
    ) -> crate::Result<Outcome<'gc>> {
        write(cx, this, name, value)?;
        Ok(Outcome::Value(value))
    }

    #[boundary(pure)]
    fn method<'gc>(
        this: Gc<'gc, Hosted<'gc>>,
        name: Symbol<'gc>,
    ) -> Option<Gc<'gc, Function<'gc>>> {
        Member::named(this, name)?.method
    }

    /// Only its fields.
    #[boundary]
    fn iterate<'gc>(
        cx: Cx<'gc>,
        this: Gc<'gc, Hosted<'gc>>,
        position: i64,
    ) -> crate::Result<Option<Entry<'gc>>> {
        let mut rest = this.members.as_ref().all.iter().zip(1..).skip(position as usize);
        let Some((field, next)) = rest.find(|(member, _)| member.getter.is_some()) else {
            return Ok(None);
        };
        Ok(field.read(cx, this)?.map(|value| Entry { key: field.name.into_value(), value, next }))
    }
}

#[crate::boundary]
fn read<'gc>(
    cx: Cx<'gc>,
    object: Gc<'gc, Hosted<'gc>>,
    name: Symbol<'gc>,
) -> crate::Result<Option<Value<'gc>>> {
    Member::named(object, name).map_or(Ok(None), |member| member.read(cx, object))
}

#[crate::boundary]
fn write<'gc>(
    cx: Cx<'gc>,
    object: Gc<'gc, Hosted<'gc>>,
    name: Symbol<'gc>,
    value: Value<'gc>,
) -> crate::Result<()> {
    let Some(member @ Member { setter: Some(set), .. }) = Member::named(object, name) else {
        let (owner, name) = (object.members.type_name, name.bytes().escape_ascii());
        return Err(cx.fault(format!("a {owner} has no field '{name}' that can be written")));
    };
    member.run(cx, || set(Maker(cx).raw(object), Maker(cx).raw(value)))
}
