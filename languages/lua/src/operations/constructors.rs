//! The steps of a table constructor.

use porcini::{Cx, Gc, Object, Result, Shape, Value, Values, operation};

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

/// Stores positional fields, after so many earlier ones.
#[operation(effect)]
impl SetList {
    #[specialization]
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
    #[specialization]
    #[boundary]
    fn any<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] earlier: i64,
        fields: Values<'gc>,
    ) -> Result<()> {
        table::set_list(cx, table, earlier as usize, fields.as_slice())
    }
}
