//! A schema's columns at every depth, indexed by id and by name, and the rules that a valid schema follows.

use std::collections::HashMap;

use crate::default_value::{check_defaults, check_precision, is_beyond_java};
use crate::error::{ensure, invalid};
use crate::limits::MAX_TYPE_DEPTH;
use crate::{Error, Field, Primitive, Schema, Type};

/// The node that stands for the empty name.
const ROOT: usize = 0;

/// A struct's field, a list's element, or a map's key or value.
pub(crate) struct Column<'a> {
    pub name: &'a str,
    pub column_type: &'a Type,
    pub in_collection: bool,
    /// It is required, and so is everything around it.
    always_present: bool,
    field: Option<&'a Field>,
}

/// What a column inherits from those around it.
#[derive(Clone, Copy)]
struct Parent {
    node: usize,
    depth: usize,
    in_collection: bool,
    always_present: bool,
}

#[derive(Default)]
pub(crate) struct Columns<'a> {
    in_order: Vec<Column<'a>>,
    index_by_id: HashMap<i32, usize>,
    /// Dotted names as a tree of their pieces. Spelling each one out would repeat a long parent for every child.
    nodes: HashMap<(usize, &'a str), usize>,
    id_by_node: HashMap<usize, i32>,
}

impl<'a> Columns<'a> {
    /// Fails if an id or a dotted name is used twice, or if types nest too deeply.
    pub(crate) fn of(schema: &'a Schema) -> Result<Columns<'a>, Error> {
        let mut columns = Columns::default();
        let root = Parent { node: ROOT, depth: 1, in_collection: false, always_present: true };
        columns.add_fields(&schema.fields, root)?;
        Ok(columns)
    }

    pub(crate) fn get(&self, id: i32) -> Option<&Column<'a>> {
        self.in_order.get(*self.index_by_id.get(&id)?)
    }

    pub(crate) fn id_of(&self, dotted_name: &str) -> Option<i32> {
        let nodes: &HashMap<(usize, &str), usize> = &self.nodes;
        let mut node = ROOT;
        for piece in dotted_name.split('.') {
            node = *nodes.get(&(node, piece))?;
        }
        self.id_by_node.get(&node).copied()
    }

    pub(crate) fn highest_id(&self) -> i32 {
        self.index_by_id.keys().copied().max().unwrap_or(0)
    }

    fn fields(&self) -> impl Iterator<Item = &'a Field> {
        self.in_order.iter().filter_map(|column| column.field)
    }

    fn add_fields(&mut self, fields: &'a [Field], parent: Parent) -> Result<(), Error> {
        for field in fields {
            self.add(field.id, &field.name, &field.field_type, field.required, Some(field), parent)?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        id: i32,
        name: &'a str,
        column_type: &'a Type,
        required: bool,
        field: Option<&'a Field>,
        parent: Parent,
    ) -> Result<(), Error> {
        ensure!(parent.depth <= MAX_TYPE_DEPTH, "Invalid schema: types nest more than {MAX_TYPE_DEPTH} levels deep");
        let mut node = parent.node;
        for piece in name.split('.') {
            let next = self.nodes.len() + 1;
            node = *self.nodes.entry((node, piece)).or_insert(next);
        }
        ensure!(self.id_by_node.insert(node, id).is_none(), "Invalid schema: multiple fields for name {name}");
        let index = self.in_order.len();
        ensure!(self.index_by_id.insert(id, index).is_none(), "Invalid schema: multiple fields for id {id}");
        ensure!(
            !(required && matches!(column_type, Type::Primitive(Primitive::Unknown))),
            "Invalid schema: {name} has the type unknown, so it must be optional"
        );
        let (in_collection, always_present) = (parent.in_collection, parent.always_present && required);
        self.in_order.push(Column { name, column_type, in_collection, always_present, field });

        let in_struct = Parent { node, depth: parent.depth + 1, in_collection, always_present };
        let inside = Parent { in_collection: true, ..in_struct };
        match column_type {
            Type::Primitive(_) => Ok(()),
            Type::Struct(nested) => self.add_fields(&nested.fields, in_struct),
            Type::List(list) => {
                self.add(list.element_id, "element", &list.element, list.element_required, None, inside)
            }
            Type::Map(map) => {
                self.add(map.key_id, "key", &map.key, true, None, inside)?;
                self.add(map.value_id, "value", &map.value, map.value_required, None, inside)
            }
        }
    }

    /// Refuses types and defaults that a table of this format version cannot hold.
    pub(crate) fn check_version(&self, version: u8) -> Result<(), Error> {
        for column in &self.in_order {
            let name = column.name;
            if let Type::Primitive(primitive) = column.column_type {
                let since = primitive.since_version();
                ensure!(
                    version >= since,
                    "Invalid schema for v{version}: column {name}: {primitive} is not supported until v{since}"
                );
            }
            ensure!(
                version >= 3 || column.field.is_none_or(|field| field.initial_default.is_none()),
                "Invalid schema for v{version}: Invalid initial default for {name}: it is not supported until v3"
            );
        }
        Ok(())
    }
}

impl Schema {
    /// Checks all that does not depend on a format version.
    pub(crate) fn validate(&self) -> Result<Columns<'_>, Error> {
        let columns = Columns::of(self)?;
        for id in &self.identifier_field_ids {
            let column = columns.get(*id).ok_or_else(|| invalid!("Invalid identifier field: no column has id {id}"))?;
            let exact = match column.column_type {
                Type::Primitive(primitive) => {
                    !matches!(primitive, Primitive::Float | Primitive::Double | Primitive::Variant)
                }
                _ => false,
            };
            let name = column.name;
            ensure!(
                exact,
                "Invalid identifier field {name}: it must be a primitive other than float, double or variant"
            );
            ensure!(
                column.always_present && !column.in_collection,
                "Invalid identifier field {name}: it must be required, and lie in no list, map or optional struct"
            );
        }
        columns.fields().filter(|field| !is_beyond_java(&field.field_type)).try_for_each(check_defaults)?;
        Ok(columns)
    }

    /// The schema of a request as it is stored. A request may add less than a file may hold: only what Java loads.
    pub(crate) fn admitted(&self) -> Result<Schema, Error> {
        let columns = self.validate()?;
        columns.fields().try_for_each(check_defaults)?;
        columns.fields().try_for_each(check_precision)?;
        for column in &columns.in_order {
            if let Type::Primitive(primitive) = column.column_type {
                primitive.check_parameters()?;
            }
        }
        let mut schema = self.clone();
        schema.respell_defaults();
        Ok(schema)
    }
}
