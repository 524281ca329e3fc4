//! The source column of a partition or sort field.
//!
//! From format 3 a field whose transform takes several columns has `source-ids` in place of `source-id`. This release
//! knows no such transform, so it keeps that member among the unknown ones.

use crate::error::invalid;
use crate::{Error, Transform, Unknown};

const SOURCE_IDS: &str = "source-ids";

fn listed(unknown: &Unknown) -> Vec<i32> {
    unknown.get(SOURCE_IDS).and_then(|ids| serde_json::from_str(ids.as_str()).ok()).unwrap_or_default()
}

/// The one source of a field, however it is given. A list of it is taken out of `unknown`.
pub(crate) fn take(source_id: Option<i32>, unknown: &mut Unknown) -> Result<i32, Error> {
    let id = match (source_id, listed(unknown).as_slice()) {
        (Some(id), []) | (None, &[id]) => id,
        (Some(id), &[same]) if id == same => id,
        (None, []) => return Err(invalid!("missing field `source-id`")),
        _ => return Err(invalid!("{SOURCE_IDS}: the transform takes one column")),
    };
    unknown.remove(SOURCE_IDS);
    Ok(id)
}

/// For a field in a metadata file. Only one with an unknown transform may be left without a `source-id`.
pub(crate) fn read(transform: &Transform, source_id: &mut Option<i32>, unknown: &mut Unknown) -> Result<(), Error> {
    let has_several = matches!(transform, Transform::Other(_)) && !listed(unknown).is_empty();
    if source_id.is_none() && !has_several {
        *source_id = Some(take(None, unknown)?);
    }
    Ok(())
}
