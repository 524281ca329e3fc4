//! What each kind of store must be able to do.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use iceraft_memory::{Exhausted, budget};
use iceraft_table_format::{Location, ObjectPath};

use crate::error::StoreError;

pub type ByteStream = BoxStream<'static, Result<Bytes, StoreError>>;
/// A page may be empty without being the last.
pub type Pages = BoxStream<'static, Result<Vec<ObjectInfo>, StoreError>>;

/// One entry of a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ObjectInfo {
    pub path: ObjectPath,
    pub size: u64,
    /// By the store's clock, if it says.
    pub modified: Option<SystemTime>,
}

/// The answer to one call for a listing.
#[derive(Default)]
pub(crate) struct Page {
    pub objects: Vec<ObjectInfo>,
    /// The store's token for the next page, unless this is the last.
    pub next: Option<String>,
}

/// `fetch` is given the token of the page before, if there was one.
pub(crate) fn paged<F>(fetch: impl Fn(Option<String>) -> F + Send + 'static) -> Pages
where
    F: Future<Output = Result<Page, StoreError>> + Send + 'static,
{
    let next_page = move |wanted: Option<Option<String>>| {
        let fetching = wanted.map(&fetch);
        async move {
            let Some(fetching) = fetching else { return Ok(None) };
            let Page { objects, next } = fetching.await?;
            Ok(Some((objects, next.map(Some))))
        }
    };
    stream::try_unfold(Some(None), next_page).boxed()
}

/// An object that has been found, and not yet read.
pub struct Opened {
    pub size: Option<u64>,
    pub chunks: ByteStream,
}

/// One kind of store. A call needs no time limit of its own.
#[async_trait]
pub trait Backend: Send + Sync {
    /// The object appears whole or not at all, and is durable once this returns.
    async fn put(&self, path: &ObjectPath, body: Bytes, kms_key: Option<&str>) -> Result<(), StoreError>;

    async fn open(&self, path: &ObjectPath) -> Result<Opened, StoreError>;

    /// Shorter than `range` where the object ends first.
    async fn get_range(&self, path: &ObjectPath, range: Range<u64>) -> Result<Bytes, StoreError>;

    async fn size(&self, path: &ObjectPath) -> Result<u64, StoreError>;

    /// Every object under `location/`, in any order.
    fn list(self: Arc<Self>, location: &Location, page_size: usize) -> Pages;

    /// The objects are in one bucket. One that is missing already is no error.
    async fn delete(&self, paths: &[&ObjectPath]) -> Result<(), StoreError>;

    async fn begin_upload(
        self: Arc<Self>,
        path: &ObjectPath,
        kms_key: Option<&str>,
    ) -> Result<Arc<dyn Upload>, StoreError>;

    /// Nothing to do on a store that has no folders.
    async fn make_folder(&self, _location: &Location) -> Result<(), StoreError> {
        Ok(())
    }

    /// Nothing to do on a store that has no folders.
    async fn remove_empty_folders(&self, _location: &Location) -> Result<(), StoreError> {
        Ok(())
    }
}

/// An object that is written in parts, one after the other, and appears when it is complete.
#[async_trait]
pub trait Upload: Send + Sync {
    async fn append(&self, part: Bytes) -> Result<(), StoreError>;

    async fn complete(&self) -> Result<(), StoreError>;

    async fn abort(&self) -> Result<(), StoreError>;
}

impl Opened {
    /// `name` says in an error what was too large.
    pub(crate) async fn read_all(mut self, name: &str, max_bytes: u64) -> Result<Bytes, StoreError> {
        let too_large = || StoreError::TooLarge(format!("{name} is larger than the limit of {max_bytes} bytes"));
        let announced = self.size.unwrap_or(0);
        if announced > max_bytes {
            return Err(too_large());
        }
        let no_room = |cause: Exhausted| match cause {
            Exhausted::Busy => StoreError::Unavailable(format!("{name} cannot be read: {cause}")),
            Exhausted::TooLarge { .. } => StoreError::TooLarge(format!("{name} cannot be read: {cause}")),
        };
        let mut charge = budget().nothing().to_begin();
        charge.grow_to(announced as usize).await.map_err(no_room)?;
        let mut body = Vec::with_capacity(announced as usize);
        while let Some(chunk) = self.chunks.try_next().await? {
            if (body.len() + chunk.len()) as u64 > max_bytes {
                return Err(too_large());
            }
            charge.grow_to(body.len() + chunk.len()).await.map_err(no_room)?;
            body.extend_from_slice(&chunk);
        }
        Ok(charge.attach(body))
    }
}
