//! A view's metadata. It is small, so it is stored and rendered whole.

mod builder;
mod commit;
mod document;

use std::collections::BTreeMap;

use uuid::Uuid;

use self::builder::Builder;
pub use self::commit::ViewCommit;
use self::document::{Document, FORMAT_VERSION};
pub use self::document::{ViewRepresentation, ViewVersion};
use crate::json::{check_token_lengths, parse_json, to_json};
use crate::json_object::json_object;
use crate::loose::LooseProperties;
use crate::{Error, Name, Schema, Unknown};

const FIRST_VERSION_ID: i32 = 1;

json_object! {
    pub struct CreateViewRequest {
        required name: Name = "name",
        optional location: String = "location",
        required schema: Schema = "schema",
        required view_version: ViewVersion = "view-version",
        defaulted properties: LooseProperties = "properties",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ViewMetadata(Document);

impl ViewMetadata {
    pub fn parse(bytes: &[u8]) -> Result<ViewMetadata, Error> {
        let view = ViewMetadata::from_stored(bytes)?;
        view.0.validate()?;
        Ok(view)
    }

    /// Reads what [`ViewMetadata::render`] wrote, in this release or in one that had other rules.
    pub fn from_stored(bytes: &[u8]) -> Result<ViewMetadata, Error> {
        let mut document: Document = parse_json(bytes)?;
        document.schemas.iter_mut().for_each(Schema::respell_defaults);
        Ok(ViewMetadata(document))
    }

    /// `location` is the one that the catalog settled on. The request's own is not read. Field ids are kept.
    pub fn create(request: &CreateViewRequest, location: &str, uuid: Uuid, now_ms: i64) -> Result<ViewMetadata, Error> {
        let mut builder = Builder::new(Document {
            uuid,
            format_version: FORMAT_VERSION,
            location: location.to_owned(),
            properties: request.properties.0.clone(),
            schemas: Vec::new(),
            current_version_id: 0,
            versions: Vec::new(),
            log: Vec::new(),
            unknown: Unknown::new(),
        })?;
        builder.add_schema(&request.schema).map_err(|error| error.at("schema"))?;
        let version = ViewVersion { version_id: FIRST_VERSION_ID, schema_id: 0, ..request.view_version.clone() };
        builder.add_version(&version).map_err(|error| error.at("view-version"))?;
        builder.set_current_version(FIRST_VERSION_ID, now_ms)?;
        let view = ViewMetadata(builder.finish()?);
        check_token_lengths(&view.render())?;
        Ok(view)
    }

    pub fn render(&self) -> Vec<u8> {
        to_json(&self.0)
    }

    pub fn uuid(&self) -> Uuid {
        self.0.uuid
    }

    /// As the client spelled it.
    pub fn location(&self) -> &str {
        &self.0.location
    }

    pub fn properties(&self) -> &BTreeMap<String, String> {
        &self.0.properties
    }

    pub fn current_version_id(&self) -> i32 {
        self.0.current_version_id
    }
}
