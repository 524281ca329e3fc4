//! A request to change one view: its requirements and its updates.

use serde::Deserialize;
use uuid::Uuid;

use super::ViewMetadata;
use super::builder::Builder;
use super::document::{FORMAT_VERSION, ViewVersion};
use crate::error::{ensure, invalid};
use crate::json::{Object, parse_tagged};
use crate::limits::MAX_LAYOUT_UPDATES;
use crate::properties::Properties;
use crate::{Error, Identifier, RawJson, Schema};

/// The REST API's `CommitViewRequest`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Body")]
pub struct ViewCommit {
    pub identifier: Option<Identifier>,
    /// A view has one kind of requirement.
    required_uuids: Vec<String>,
    updates: Vec<Update>,
}

#[derive(Deserialize)]
#[serde(expecting = "a commit request")]
struct Body {
    identifier: Option<Identifier>,
    requirements: Option<Vec<RawJson>>,
    updates: Option<Vec<RawJson>>,
}

impl TryFrom<Body> for ViewCommit {
    type Error = Error;

    fn try_from(body: Body) -> Result<ViewCommit, Error> {
        ensure!(body.requirements.is_some() || body.updates.is_some(), "missing field `updates`");
        let updates = body.updates.unwrap_or_default();
        ensure!(updates.len() <= MAX_LAYOUT_UPDATES, "updates: there are more than {MAX_LAYOUT_UPDATES}");
        let requirements = body.requirements.unwrap_or_default();
        Ok(ViewCommit {
            identifier: body.identifier,
            required_uuids: parse_tagged("requirements", "type", &requirements, read_requirement)?,
            updates: parse_tagged("updates", "action", &updates, Update::read)?,
        })
    }
}

fn read_requirement(kind: &str, mut object: Object<'_>) -> Result<String, Error> {
    ensure!(kind == "assert-view-uuid", "Unknown requirement type for a view");
    object.required("uuid")
}

impl ViewCommit {
    /// Checks the requirements.
    pub fn check(&self, base: &ViewMetadata) -> Result<(), Error> {
        let actual = base.uuid().to_string();
        match self.required_uuids.iter().find(|expected| !actual.eq_ignore_ascii_case(expected)) {
            Some(expected) => Err(Error::Conflict(format!(
                "Requirement failed: view UUID does not match: expected {expected} != {actual}"
            ))),
            None => Ok(()),
        }
    }

    /// Applies the updates, or returns `None` if they change nothing.
    pub fn apply(&self, base: &ViewMetadata, now_ms: i64) -> Result<Option<ViewMetadata>, Error> {
        let mut builder = Builder::new(base.0.clone())?;
        for (index, update) in self.updates.iter().enumerate() {
            update
                .apply(&mut builder, now_ms)
                .map_err(|error| error.at(format!("updates[{index}] ({})", update.action())))?;
        }
        if builder.view == base.0 {
            return Ok(None);
        }
        Ok(Some(ViewMetadata(builder.finish()?)))
    }

    /// The action of each update, in order.
    pub fn actions(&self) -> Vec<&'static str> {
        self.updates.iter().map(Update::action).collect()
    }
}

#[derive(Clone, Debug)]
enum Update {
    AssignUuid(Uuid),
    UpgradeFormatVersion(i32),
    AddSchema(Schema),
    AddVersion(ViewVersion),
    SetCurrentVersion(i32),
    SetLocation(String),
    SetProperties(Properties),
    RemoveProperties(Vec<String>),
}

impl Update {
    fn read(action: &str, mut object: Object<'_>) -> Result<Update, Error> {
        Ok(match action {
            "assign-uuid" => Self::AssignUuid(object.required("uuid")?),
            "upgrade-format-version" => Self::UpgradeFormatVersion(object.required("format-version")?),
            "add-schema" => Self::AddSchema(object.required("schema")?),
            "add-view-version" => Self::AddVersion(object.required("view-version")?),
            "set-current-view-version" => Self::SetCurrentVersion(object.required("view-version-id")?),
            "set-location" => Self::SetLocation(object.required("location")?),
            "set-properties" => Self::SetProperties(object.required_or_formerly("updates", "updated")?),
            "remove-properties" => Self::RemoveProperties(object.required_or_formerly("removals", "removed")?),
            _ => return Err(invalid!("Unknown update action for a view")),
        })
    }

    fn action(&self) -> &'static str {
        match self {
            Self::AssignUuid(_) => "assign-uuid",
            Self::UpgradeFormatVersion(_) => "upgrade-format-version",
            Self::AddSchema(_) => "add-schema",
            Self::AddVersion(_) => "add-view-version",
            Self::SetCurrentVersion(_) => "set-current-view-version",
            Self::SetLocation(_) => "set-location",
            Self::SetProperties(_) => "set-properties",
            Self::RemoveProperties(_) => "remove-properties",
        }
    }

    fn apply(&self, builder: &mut Builder, now_ms: i64) -> Result<(), Error> {
        match self {
            Self::AssignUuid(uuid) => ensure!(*uuid == builder.view.uuid, "Cannot reassign the UUID of a view"),
            Self::UpgradeFormatVersion(version) => {
                ensure!(*version == FORMAT_VERSION, "Unsupported view format version: {version}");
            }
            Self::AddSchema(schema) => builder.add_schema(schema)?,
            Self::AddVersion(version) => builder.add_version(version)?,
            Self::SetCurrentVersion(id) => builder.set_current_version(*id, now_ms)?,
            Self::SetLocation(location) => builder.view.location.clone_from(location),
            Self::SetProperties(properties) => builder.view.properties.extend(properties.clone()),
            Self::RemoveProperties(names) => {
                for name in names {
                    builder.view.properties.remove(name);
                }
            }
        }
        Ok(())
    }
}
