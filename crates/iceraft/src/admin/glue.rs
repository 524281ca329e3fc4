//! AWS Glue's Data Catalog, read through its own API for `table import`.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use iceraft_storage::s3::aws_domain;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::catalog::{CONCURRENT_READS, Inventory, Kind, Loaded, Metadata, Object};
use super::signing::AwsSigner;
use super::transport::{self, base_url};

/// Glue throttles with a 400.
const THROTTLED_PAUSES_MS: [u64; 5] = [250, 500, 1000, 2000, 4000];

type Properties = BTreeMap<String, String>;

/// What Glue held when it was listed.
#[derive(Default)]
pub struct Glue {
    databases: BTreeMap<String, Properties>,
    files: BTreeMap<Object, Option<String>>,
}

struct Api {
    http: reqwest::Client,
    url: String,
    signer: AwsSigner,
    catalog_id: Option<String>,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(rename = "DatabaseList", alias = "TableList")]
    entries: Vec<T>,
    #[serde(rename = "NextToken")]
    next: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Database {
    name: String,
    description: Option<String>,
    location_uri: Option<String>,
    parameters: Option<Properties>,
    target_database: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Table {
    name: String,
    parameters: Option<Properties>,
    target_table: Option<IgnoredAny>,
}

impl Glue {
    pub async fn read(
        endpoint: Option<&str>,
        region: Option<&str>,
        catalog_id: Option<&str>,
    ) -> Result<(Glue, Inventory)> {
        let signer = AwsSigner::new("glue", region).await?;
        let variable = |name: &str| std::env::var(name).ok().filter(|text| !text.is_empty());
        let given = endpoint.map(String::from).or(variable("AWS_ENDPOINT_URL_GLUE")).or(variable("AWS_ENDPOINT_URL"));
        let url = match given {
            Some(url) => base_url("Glue's endpoint", &url)?,
            None => format!("https://glue.{}.{}", signer.region, aws_domain(&signer.region).await),
        };
        let api = Api { http: transport::http_client()?, url, signer, catalog_id: catalog_id.map(String::from) };

        let (mut glue, mut inventory) = (Glue::default(), Inventory::default());
        for database in api.pages::<Database>("GetDatabases", json!({})).await.context("cannot list the databases")? {
            if database.target_database.is_some() {
                inventory.skipped.push((vec![database.name], None, "it is a link to another database"));
                continue;
            }
            let mut properties = database.parameters.unwrap_or_default();
            properties.extend(database.description.map(|text| ("comment".to_owned(), text)));
            properties.extend(database.location_uri.map(|uri| ("location".to_owned(), uri)));
            properties.retain(|_, value| !value.is_empty());
            inventory.namespaces.push(vec![database.name.clone()]);
            glue.databases.insert(database.name, properties);
        }
        let listings = stream::iter(&inventory.namespaces)
            .map(|namespace| api.pages::<Table>("GetTables", json!({"DatabaseName": namespace[0]})));
        let listings: Vec<Result<Vec<Table>>> = listings.buffered(CONCURRENT_READS).collect().await;
        for (namespace, listing) in inventory.namespaces.clone().into_iter().zip(listings) {
            match listing {
                Ok(tables) => tables.into_iter().for_each(|table| glue.add(&namespace, table, &mut inventory)),
                Err(error) => inventory.gaps.push((namespace, format!("cannot list its tables: {error:#}"))),
            }
        }
        inventory.objects = glue.files.keys().cloned().collect();
        Ok((glue, inventory))
    }

    fn add(&mut self, namespace: &[String], table: Table, inventory: &mut Inventory) {
        let mut parameters = table.parameters.unwrap_or_default();
        let kind = match parameters.get("table_type").map(|kind| kind.to_ascii_lowercase()).as_deref() {
            _ if table.target_table.is_some() => Err("it is a link to another table"),
            Some("iceberg") => Ok(Kind::Table),
            Some("iceberg-view" | "iceberg_view") => Ok(Kind::View),
            _ => Err("it is not an Iceberg table"),
        };
        match kind {
            Ok(kind) => {
                let object = Object { namespace: namespace.to_vec(), name: table.name, kind };
                self.files.insert(object, parameters.remove("metadata_location"));
            }
            Err(why) => inventory.skipped.push((namespace.to_vec(), Some(table.name), why)),
        }
    }

    /// As a REST catalog would answer.
    pub fn namespace(&self, levels: &[String]) -> Value {
        json!({"properties": levels.first().and_then(|name| self.databases.get(name))})
    }

    pub fn load(&self, object: &Object) -> Result<Loaded> {
        let location = self.files.get(object).cloned().flatten().context("it has no metadata_location")?;
        Ok(Loaded { location, metadata: Metadata::default() })
    }
}

impl Api {
    async fn pages<T: DeserializeOwned>(&self, action: &str, mut request: Value) -> Result<Vec<T>> {
        if let Some(id) = &self.catalog_id {
            request["CatalogId"] = id.as_str().into();
        }
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        loop {
            let page: Page<T> = self.call(action, &request).await?;
            entries.extend(page.entries);
            let Some(token) = page.next.filter(|token| !token.is_empty()) else { return Ok(entries) };
            ensure!(seen.insert(token.clone()), "Glue gave the same page token twice");
            request["NextToken"] = token.into();
        }
    }

    async fn call<T: DeserializeOwned>(&self, action: &str, body: &Value) -> Result<T> {
        let mut pauses = THROTTLED_PAUSES_MS.into_iter();
        loop {
            let request = self.http.post(format!("{}/", self.url)).body(body.to_string());
            let request = request
                .header("content-type", "application/x-amz-json-1.1")
                .header("x-amz-target", format!("AWSGlue.{action}"));
            match (transport::call(self.signer.sign(request).await?).await, pauses.next()) {
                (Err(error), Some(pause)) if transport::is_throttled(&error) => {
                    tokio::time::sleep(std::time::Duration::from_millis(pause)).await;
                }
                (outcome, _) => return outcome,
            }
        }
    }
}
