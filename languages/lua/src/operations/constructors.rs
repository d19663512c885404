//! The steps of a table constructor.

use porcini::{
    Cx, ElementKind, Elements, Gc, IntoValue, Object, Result, Shape, Value, Values, operation,
    staged,
};

use crate::table::{self, Table};

/// Makes a table with the named fields that its constructor starts with.
#[operation]
impl NewTable {
    #[specialization]
    fn with_fields<'gc>(
        cx: Cx<'gc>,
        #[constant] shape: Gc<'gc, Shape<'gc>>,
        #[variadic] fields: &[Value<'gc>],
    ) -> Table<'gc> {
        Object::with_values(cx, shape, fields)
    }
}

/// The densest kind of array for a short list.
fn kind_for(fields: &[Value<'_>]) -> Option<ElementKind> {
    let first = ElementKind::of(*fields.first().filter(|_| fields.len() <= Elements::MAX_INITIAL)?);
    Some(if fields.iter().all(|&field| first.accepts(field)) { first } else { ElementKind::MIXED })
}

#[staged]
fn has_no_list<'gc>(table: Table<'gc>, earlier: i64) -> bool {
    earlier == 0 && table.elements().capacity() == 0 && table.map().is_none()
}

#[staged]
fn can_append<'gc>(kind: ElementKind, field: Value<'gc>) -> bool {
    kind.accepts(field) && !field.is_nil()
}

/// Stores positional fields, after so many earlier ones.
#[operation(effect)]
impl SetList {
    #[specialization(guard = has_no_list(table, earlier), guard = Self::all_fit(kind, fields), limit = 2)]
    fn short<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] earlier: i64,
        #[variadic] fields: &[Value<'gc>],
        #[cached(kind_for(fields)?)] kind: ElementKind,
    ) {
        let elements = table.start_elements(cx, kind, fields.len());
        #[explode]
        for index in 0..fields.len() {
            elements.append(cx, kind, index, fields[index]);
        }
    }

    fn all_fit<'gc>(kind: ElementKind, fields: &[Value<'gc>]) -> bool {
        #[explode]
        for &field in fields {
            if !can_append(kind, field) {
                return false;
            }
        }
        true
    }

    #[fallback]
    #[boundary]
    fn any<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] earlier: i64,
        #[variadic] fields: &[Value<'gc>],
    ) -> Result<()> {
        table::set_list(cx, table, earlier as usize, fields)
    }
}

/// Stores all the values of a constructor's last field.
#[operation(effect)]
impl SetListFromValues {
    #[specialization(guard = Self::adds_nothing(table, earlier, fields))]
    fn none<'gc>(table: Table<'gc>, #[constant] earlier: i64, fields: Values<'gc>) {}

    #[specialization(guard = has_no_list(table, earlier), guard = Self::all_fit(kind, count, fields), limit = 3)]
    fn short<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] earlier: i64,
        fields: Values<'gc>,
        #[cached(kind_for(fields.as_slice())?)] kind: ElementKind,
        #[cached(fields.len())] count: usize,
    ) {
        let elements = table.start_elements(cx, kind, count);
        #[explode]
        for index in 0..count {
            elements.append(cx, kind, index, fields.get(index));
        }
    }

    /// A call that fails usually gives a lone nil.
    fn adds_nothing<'gc>(table: Table<'gc>, earlier: i64, fields: Values<'gc>) -> bool {
        fields.is_empty() || fields.into_value().is_nil() && has_no_list(table, earlier)
    }

    fn all_fit<'gc>(kind: ElementKind, count: usize, fields: Values<'gc>) -> bool {
        if fields.len() != count {
            return false;
        }
        #[explode]
        for index in 0..count {
            if !can_append(kind, fields.get(index)) {
                return false;
            }
        }
        true
    }

    #[fallback]
    #[boundary]
    fn any<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] earlier: i64,
        fields: Values<'gc>,
    ) -> Result<()> {
        if Self::adds_nothing(table, earlier, fields) {
            return Ok(());
        }
        table::set_list(cx, table, earlier as usize, fields.as_slice())
    }
}
