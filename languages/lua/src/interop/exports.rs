//! How other languages see Lua's tables and userdata.

use porcini::{
    Call, Cx, Entry, FromValue, Function, Gc, Interop, IntoValue, Outcome, Result, Staged, Str,
    Symbol, Value, boundary, export, staged,
};

use super::is_foreign;
use crate::library::convert::{ToValue, write_plainly};
use crate::meta::{self, Access, Event, metamethod, resolve};
use crate::state::Userdata;
use crate::table::{self, Table};

/// A table or a userdata.
#[derive(Clone, Copy, Staged)]
struct Own<'gc>(Value<'gc>);

#[staged]
impl<'gc> FromValue<'gc> for Own<'gc> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        let is_table = value.cast::<Table<'gc>>().is_some() && !is_foreign(value);
        (is_table || value.cast::<Gc<'gc, Userdata<'gc>>>().is_some()).then_some(Own(value))
    }
}

/// A table is at once an object, a map, and an array whose element 0 is under the key 1.
#[export(Interop)]
impl LuaInterop {
    #[boundary(pure)]
    fn type_name<'gc>(cx: Cx<'gc>, this: Own<'gc>) -> Gc<'gc, Str> {
        Str::new(cx, format!("Lua {}", meta::type_name(cx, this.0)))
    }

    fn display<'gc>(cx: Cx<'gc>, this: Own<'gc>) -> Result<Outcome<'gc>> {
        Ok(match metamethod(cx, this.0, Event::ToString) {
            Some(handler) => Outcome::Call(Call::new(handler).with(this.0)),
            None => Outcome::Value(plain_text(cx, this.0)),
        })
    }

    #[boundary(pure)]
    fn error_message<'gc>(cx: Cx<'gc>, this: Own<'gc>) -> Option<Gc<'gc, Str>> {
        table::get_name(cx, this.0.cast()?, Symbol::new(cx, "message")).cast()
    }

    /// As in Lua, a field that is absent is nil.
    fn read_member<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        name: Symbol<'gc>,
    ) -> Result<Option<Outcome<'gc>>> {
        match own_field(this.0, name) {
            Some(value) => Ok(Some(Outcome::Value(value))),
            None => Self::read_entry(cx, this, name.into_value()),
        }
    }

    fn write_member<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        name: Symbol<'gc>,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        Self::write_entry(cx, this, name.into_value(), value)
    }

    fn method<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        name: Symbol<'gc>,
    ) -> Option<Gc<'gc, Function<'gc>>> {
        let member = match own_field(this.0, name) {
            Some(value) => value,
            None => inherited(cx, this.0, name),
        };
        let function = member.cast::<Gc<'gc, Function<'gc>>>()?;
        // The functions that come with a userdata are its methods.
        (function.prototype().is_method() || this.0.cast::<Table<'gc>>().is_none())
            .then_some(function)
    }

    fn array_length<'gc>(cx: Cx<'gc>, this: Own<'gc>) -> Option<usize> {
        Some(table::length(cx, this.0.cast()?) as usize)
    }

    fn read_element<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        index: usize,
    ) -> Result<Option<Outcome<'gc>>> {
        let found = Self::read_entry(cx, this, Value::int(index.wrapping_add(1) as i64))?;
        Ok(if matches!(found, Some(Outcome::Value(value)) if value.is_nil()) {
            None
        } else {
            found
        })
    }

    fn write_element<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        index: usize,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        Self::write_entry(cx, this, Value::int(index.wrapping_add(1) as i64), value)
    }

    fn is_map<'gc>(this: Own<'gc>) -> bool {
        true
    }

    fn read_entry<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        key: Value<'gc>,
    ) -> Result<Option<Outcome<'gc>>> {
        Ok(Some(match resolve(cx, this.0, key, Event::Index)? {
            Access::Raw(_, value) => Outcome::Value(value),
            Access::Handler(handler, receiver) => {
                Outcome::Call(Call::new(handler).with(receiver).with(key))
            }
        }))
    }

    fn write_entry<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
    ) -> Result<Outcome<'gc>> {
        Ok(match resolve(cx, this.0, key, Event::NewIndex)? {
            Access::Raw(table, _) => {
                table::set(cx, table, key, value)?;
                Outcome::Value(Value::NIL)
            }
            Access::Handler(handler, receiver) => {
                Outcome::Call(Call::new(handler).with(receiver).with(key).with(value))
            }
        })
    }

    #[boundary(pure)]
    fn iterate<'gc>(cx: Cx<'gc>, this: Own<'gc>, position: i64) -> Result<Option<Entry<'gc>>> {
        let (Some(mut entry), Some(table)) =
            (Self::iterate_entries(cx, this, position)?, this.0.cast())
        else {
            return Ok(None);
        };
        let is_element = |key: &i64| (1..=table::length(cx, table)).contains(key);
        entry.key =
            entry.key.cast().filter(is_element).map_or(entry.key, |key| Value::int(key - 1));
        Ok(Some(entry))
    }

    #[boundary(pure)]
    fn iterate_entries<'gc>(
        cx: Cx<'gc>,
        this: Own<'gc>,
        position: i64,
    ) -> Result<Option<Entry<'gc>>> {
        let table = this.0.cast().ok_or_else(|| porcini::unsupported(cx, this.0, "iterate"))?;
        Ok(table::next_position(table, position).and_then(|next| {
            table::entry_at(table, next).map(|(key, value)| Entry { key, value, next })
        }))
    }

    fn call_handler<'gc>(cx: Cx<'gc>, this: Own<'gc>) -> Option<Gc<'gc, Function<'gc>>> {
        metamethod(cx, this.0, Event::Call)?.cast()
    }

    /// A class in Lua is commonly a table that can be called.
    fn constructor<'gc>(cx: Cx<'gc>, this: Own<'gc>) -> Option<Gc<'gc, Function<'gc>>> {
        Self::call_handler(cx, this)
    }
}

/// Where a site knows the table's shape, this is one load.
#[staged]
fn own_field<'gc>(receiver: Value<'gc>, name: Symbol<'gc>) -> Option<Value<'gc>> {
    let table = receiver.cast::<Table<'gc>>()?;
    let value = table.load(table.shape().slot(name)?);
    (!value.is_nil()).then_some(value)
}

/// What a value has under a name, as far as that shows without a call.
#[boundary(pure)]
fn inherited<'gc>(cx: Cx<'gc>, receiver: Value<'gc>, name: Symbol<'gc>) -> Value<'gc> {
    let holders =
        std::iter::successors(Some(receiver), |&holder| metamethod(cx, holder, Event::Index));
    let fields = holders
        .take(meta::MAX_CHAIN)
        .filter_map(|holder| Some(table::get_name(cx, holder.cast()?, name)));
    fields.into_iter().find(|field| !field.is_nil()).unwrap_or_default()
}

#[boundary(pure)]
fn plain_text<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Value<'gc> {
    let mut text = Vec::new();
    write_plainly(cx, &mut text, value);
    text.to_value(cx)
}
