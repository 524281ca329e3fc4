//! The schema that an Avro file was written with. Names are not validated.

use std::collections::HashMap;

use iceberg::spec::PrimitiveType;
use serde_json::Value;

use crate::error::{Fault, malformed};
use crate::limits::{SCHEMA_BYTES, SCHEMA_DEPTH, SCHEMA_EMPTY_FIELDS, SCHEMA_TYPES};

#[derive(Clone, Debug)]
pub(crate) struct Type {
    pub kind: Kind,
    /// What its `logicalType` says.
    pub logical: Option<PrimitiveType>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Null,
    Boolean,
    /// Also an enum's index.
    Int,
    Long,
    /// A `long` of milliseconds, which is read as microseconds.
    Millis,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Array(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
    Record(Vec<Field>),
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    /// Iceberg's `field-id`.
    pub id: Option<i32>,
    pub field_type: Type,
}

impl Type {
    pub fn parse(json: &[u8]) -> Result<Type, Fault> {
        let json: Value = serde_json::from_slice(json).map_err(|_| malformed!("its Avro schema is not JSON"))?;
        Parser::default().parse(&json, 0)
    }

    /// The type that is meant by a union with null.
    pub fn non_null(&self) -> &Type {
        match &self.kind {
            Kind::Union(choices) => choices.iter().find(|choice| !matches!(choice.kind, Kind::Null)).unwrap_or(self),
            _ => self,
        }
    }

    /// The same, unless the union has several.
    pub fn only_non_null(&self) -> Option<&Type> {
        let Kind::Union(choices) = &self.kind else { return Some(self) };
        let mut others = choices.iter().filter(|choice| !matches!(choice.kind, Kind::Null));
        others.next().filter(|_| others.next().is_none())
    }

    pub fn fields(&self) -> &[Field] {
        match &self.non_null().kind {
            Kind::Record(fields) => fields,
            _ => &[],
        }
    }

    /// About the bytes that it takes in memory.
    pub fn weight(&self) -> usize {
        let inner = match &self.kind {
            Kind::Array(inner) | Kind::Map(inner) => inner.weight(),
            Kind::Union(choices) => choices.iter().map(Type::weight).sum(),
            Kind::Record(fields) => fields.iter().map(|field| 48 + field.name.len() + field.field_type.weight()).sum(),
            _ => 0,
        };
        size_of::<Type>() + inner
    }
}

/// The fields of a record in the order of the file, each with the id by which the reader knows it.
pub(crate) struct Record<'a>(Vec<(Option<i32>, &'a Type)>);

impl<'a> Record<'a> {
    /// A field is found by its id, as Java finds it, and otherwise by its name.
    pub fn bind(record: &'a Type, known: &[(i32, &str)]) -> Record<'a> {
        let identify = |field: &'a Field| {
            let by_id = known.iter().find(|(id, _)| Some(*id) == field.id);
            let found = by_id.or_else(|| known.iter().find(|(_, name)| *name == field.name));
            (found.map(|(id, _)| *id), &field.field_type)
        };
        Record(record.fields().iter().map(identify).collect())
    }

    pub fn fields(&self) -> &[(Option<i32>, &'a Type)] {
        &self.0
    }

    pub fn field(&self, id: i32) -> Option<&'a Type> {
        self.0.iter().find(|(found, _)| *found == Some(id)).map(|(_, field_type)| *field_type)
    }
}

#[derive(Default)]
struct Parser<'a> {
    /// Definitions, by their names without a namespace.
    named: HashMap<&'a str, &'a Value>,
    types: usize,
    empty_fields: usize,
    /// A named type's are counted at each use of it.
    name_bytes: usize,
}

impl<'a> Parser<'a> {
    /// A type that holds itself runs into the limit on depth.
    fn parse(&mut self, json: &'a Value, depth: usize) -> Result<Type, Fault> {
        self.types += 1;
        if depth > SCHEMA_DEPTH || self.types > SCHEMA_TYPES || self.empty_fields > SCHEMA_EMPTY_FIELDS {
            return Err(too_large());
        }
        let (name, logical) = match json {
            Value::String(name) => (name.as_str(), None),
            Value::Array(choices) => {
                let choices = choices.iter().map(|choice| self.parse(choice, depth + 1)).collect::<Result<_, _>>()?;
                return Ok(Type { kind: Kind::Union(choices), logical: None });
            }
            Value::Object(members) => match members.get("type") {
                Some(Value::String(name)) => (name.as_str(), logical_type(json)),
                inner => return self.parse(inner.unwrap_or(&Value::Null), depth + 1),
            },
            _ => return Err(malformed!("its Avro schema has a type that is no name, union or object")),
        };
        if let ("record" | "error" | "fixed" | "enum", Some(own)) = (name, json["name"].as_str()) {
            self.named.insert(without_namespace(own), json);
        }
        let kind = match name {
            "null" => Kind::Null,
            "boolean" => Kind::Boolean,
            "int" | "enum" => Kind::Int,
            "long" if json["logicalType"] == "timestamp-millis" => Kind::Millis,
            "long" => Kind::Long,
            "float" => Kind::Float,
            "double" => Kind::Double,
            "bytes" => Kind::Bytes,
            "string" => Kind::String,
            "fixed" => {
                let size = json["size"].as_u64().and_then(|size| usize::try_from(size).ok());
                Kind::Fixed(size.ok_or_else(|| malformed!("its Avro schema has a fixed type without a size"))?)
            }
            "array" => Kind::Array(Box::new(self.parse(&json["items"], depth + 1)?)),
            "map" => Kind::Map(Box::new(self.parse(&json["values"], depth + 1)?)),
            "record" | "error" => Kind::Record(self.fields(&json["fields"], depth + 1)?),
            other => {
                let definition = self.named.get(without_namespace(other)).copied();
                let definition = definition.ok_or_else(|| malformed!("its Avro schema has an unknown type"))?;
                return self.parse(definition, depth + 1);
            }
        };
        Ok(Type { kind, logical })
    }

    fn fields(&mut self, json: &'a Value, depth: usize) -> Result<Vec<Field>, Fault> {
        let list = json.as_array().ok_or_else(|| malformed!("its Avro schema has a record without fields"))?;
        let mut fields = Vec::with_capacity(list.len());
        for field in list {
            let field_type = self.parse(&field["type"], depth)?;
            if matches!(&field_type.kind, Kind::Null | Kind::Fixed(0) | Kind::Record(_)) {
                self.empty_fields += 1;
            }
            let id = field["field-id"].as_i64().or_else(|| field["field-id"].as_str()?.parse().ok());
            let name = field["name"].as_str().unwrap_or_default().to_owned();
            self.name_bytes += name.len();
            if self.name_bytes > SCHEMA_BYTES {
                return Err(too_large());
            }
            fields.push(Field { name, id: id.and_then(|id| i32::try_from(id).ok()), field_type });
        }
        Ok(fields)
    }
}

fn too_large() -> Fault {
    malformed!("its Avro schema is larger or deeper than that of any manifest")
}

fn without_namespace(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn logical_type(json: &Value) -> Option<PrimitiveType> {
    let is_utc = json["adjust-to-utc"] == true || json["adjust-to-utc"] == "true";
    let number = |name: &str| json[name].as_u64().and_then(|number| u32::try_from(number).ok());
    Some(match json["logicalType"].as_str()? {
        "date" => PrimitiveType::Date,
        "time-micros" => PrimitiveType::Time,
        "timestamp-micros" | "timestamp-millis" if is_utc => PrimitiveType::Timestamptz,
        "timestamp-micros" | "timestamp-millis" => PrimitiveType::Timestamp,
        "timestamp-nanos" if is_utc => PrimitiveType::TimestamptzNs,
        "timestamp-nanos" => PrimitiveType::TimestampNs,
        "uuid" => PrimitiveType::Uuid,
        "decimal" => PrimitiveType::Decimal { precision: number("precision")?, scale: number("scale").unwrap_or(0) },
        _ => return None,
    })
}
