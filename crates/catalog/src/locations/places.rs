//! Which stores lead to the same bucket.
//!
//! Two stores can each have a bucket of one name, and two records can lead to one store by different addresses. So when
//! a store first uses a bucket, a marker is written through it and looked for through every other store that has used
//! that name. Those that see it share a place. In doubt they share one too, which can only refuse a location needlessly.

use std::collections::BTreeSet;

use bytes::Bytes;
use iceraft_proto as pb;
use iceraft_state_client::{Change, Reader, Stored};
use iceraft_storage::{StoreError, probe_folder};
use iceraft_table_format::{Location, ObjectPath, Provider};

use crate::bad_request;
use crate::catalog::Catalog;
use crate::connection::Connection;
use crate::error::Result;
use crate::ids::{Place, StoreId};
use crate::records::{Warehouse, keys};

#[derive(Clone, Copy, PartialEq)]
enum Sighting {
    Seen,
    Absent,
    /// The other store is gone, or would not say.
    Unknown,
}

/// Every place in which a bucket of this name can be. `root` is as [`Location::root`].
pub(crate) async fn all_places(reader: &Reader, root: &str) -> Result<BTreeSet<Place>> {
    let bucket = reader.get(&keys::bucket(root)).await?.unwrap_or_default();
    Ok(bucket.places.values().copied().map(Place).chain([Place::default()]).collect())
}

/// For a new warehouse, whose location can be written to.
pub(crate) async fn choose_place(
    catalog: &Catalog,
    reader: &Reader,
    own: &Connection,
    warehouse: &Warehouse,
    change: &mut Change,
) -> Result<Place> {
    let root = warehouse.location.root();
    if warehouse.location.provider() == Provider::File {
        return Ok(Place::default());
    }
    let mut bucket = match reader.get(&keys::bucket(root)).await? {
        Some(bucket) => (*bucket).clone(),
        None if !own.id.is_default() && was_used_before_stores(reader, root).await? => {
            pb::Bucket { places: [(StoreId::default().as_str().to_owned(), 0)].into() }
        }
        None => pb::Bucket::default(),
    };
    if let Some(place) = bucket.places.get(own.id.as_str()) {
        return Ok(Place(*place));
    }
    let folder = probe_folder(&warehouse.location, warehouse.name())?;
    let sightings = look_for_marker(catalog, reader, own, &folder, &bucket).await?;
    let places_with = |wanted: Sighting| -> BTreeSet<Place> {
        sightings.iter().filter(|(_, _, sighting)| *sighting == wanted).map(|(_, place, _)| *place).collect()
    };
    let mut candidates = places_with(Sighting::Seen);
    if candidates.is_empty() {
        candidates = &places_with(Sighting::Unknown) - &places_with(Sighting::Absent);
    }
    if candidates.len() > 1 {
        return Err(bad_request!(
            "several other stores have had a bucket {root}, and it cannot be told which this one is"
        ));
    }
    let unused = Place(bucket.places.values().max().map_or(0, |highest| highest + 1));
    let place = candidates.pop_first().unwrap_or(unused);
    bucket.places.insert(own.id.as_str().to_owned(), place.0);
    change.put(&keys::bucket(root), &bucket);
    Ok(place)
}

/// For a store that gets a new address. `in_use` are the locations of its warehouses, and of its tables that wait for
/// their purge.
///
/// Fails if it now shows one of their buckets to a store that is taken to have another. It gives up its place in all
/// other buckets, so that its next warehouse there is looked at anew.
pub(crate) async fn keep_places(
    catalog: &Catalog,
    reader: &Reader,
    own: &Connection,
    in_use: &[Location],
    change: &mut Change,
) -> Result<()> {
    for record in reader.scan_unguarded(keys::BUCKETS).await?.records.drain(..) {
        let root = keys::name_under(keys::BUCKETS, &record.key)?;
        let Some(&own_place) = pb::Bucket::read(record.value.clone())?.places.get(own.id.as_str()) else { continue };
        // Read again, to be guarded against a store that begins to use the bucket meanwhile.
        let mut others = (*reader.get(&keys::bucket(root)).await?.unwrap_or_default()).clone();
        let Some(location) = in_use.iter().find(|location| location.root() == root) else {
            others.places.remove(own.id.as_str());
            change.put(&keys::bucket(root), &others);
            continue;
        };
        others.places.retain(|_, place| *place != own_place);
        let sightings = look_for_marker(catalog, reader, own, &probe_folder(location, own.id.name())?, &others).await?;
        if let Some((other, ..)) = sightings.iter().find(|(_, _, sighting)| *sighting == Sighting::Seen) {
            let other = other.name();
            return Err(bad_request!(
                "endpoint: it leads to the bucket {root} of the store {other}, whose tables are others"
            ));
        }
    }
    Ok(())
}

/// Format 1's first release kept no record of buckets. Nothing adds to these traces without making one.
async fn was_used_before_stores(reader: &Reader, root: &str) -> Result<bool> {
    let warehouses = reader.list_all_unguarded::<Warehouse>(keys::WAREHOUSES).await?;
    let is_there = |warehouse: &Warehouse| warehouse.store().is_default() && warehouse.location.root() == root;
    let claims = keys::claims_overlapping(Place::default(), &Location::parse(root)?);
    Ok(warehouses.iter().any(is_there) || !reader.unguarded().is_empty(claims).await?)
}

async fn look_for_marker(
    catalog: &Catalog,
    reader: &Reader,
    own: &Connection,
    folder: &Location,
    others: &pb::Bucket,
) -> Result<Vec<(StoreId, Place, Sighting)>> {
    if others.places.is_empty() {
        return Ok(Vec::new());
    }
    let marker = ObjectPath::from(&folder.join(&uuid::Uuid::new_v4().simple().to_string())?);
    own.store.put(&marker, Bytes::new(), None).await?;
    let looking = async {
        let mut sightings = Vec::new();
        for (id, place) in &others.places {
            let id = StoreId::stored(id);
            let sighting = match catalog.find_store(reader, &id).await? {
                Some(other) => look_through(&other, own, &marker).await?,
                None => Sighting::Unknown,
            };
            sightings.push((id, Place(*place), sighting));
        }
        // Its absence elsewhere means nothing if it has gone from here too.
        own.store.size(&marker).await?;
        Ok(sightings)
    };
    let sightings = looking.await;
    own.store.delete(std::slice::from_ref(&marker)).await?;
    sightings
}

async fn look_through(other: &Connection, own: &Connection, marker: &ObjectPath) -> Result<Sighting> {
    let endpoint = |connection: &Connection| connection.store.config(marker.provider()).endpoint;
    if endpoint(other) == endpoint(own) {
        return Ok(Sighting::Seen);
    }
    match other.store.size(marker).await {
        Ok(_) => Ok(Sighting::Seen),
        Err(StoreError::NotFound(_)) => Ok(Sighting::Absent),
        Err(StoreError::Unavailable(why)) => {
            let name = other.id.name();
            Err(StoreError::Unavailable(format!(
                "the store {name} has a bucket of this name, and must be asked: {why}"
            ))
            .into())
        }
        Err(_) => Ok(Sighting::Unknown),
    }
}
