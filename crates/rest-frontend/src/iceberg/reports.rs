//! Engines' scan and commit reports become Prometheus series. No label comes from the client, so their number is fixed.

use std::collections::HashMap;

use iceraft_catalog::{Result, WarehouseTxn, access, bad_request};
use serde::Deserialize;

use crate::call::Call;
use crate::http::Reply;

const SCAN_COUNTERS: &[&str] = &[
    "result-data-files",
    "result-delete-files",
    "scanned-data-manifests",
    "skipped-data-files",
    "skipped-data-manifests",
    "total-file-size-in-bytes",
];
const COMMIT_COUNTERS: &[&str] = &[
    "attempts",
    "added-data-files",
    "added-delete-files",
    "added-files-size-bytes",
    "added-records",
    "removed-data-files",
    "removed-records",
];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Report {
    report_type: String,
    metrics: HashMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Metric {
    value: Option<i64>,
    total_duration: Option<i64>,
    time_unit: Option<String>,
}

pub async fn report(txn: WarehouseTxn, call: Call) -> Result<Reply> {
    // Engines report on a table that they have only staged, too.
    access::require_table_or_staged(&txn, &call.request.identifier()).await?;
    let Report { report_type, metrics } = call.request.json()?;
    let (kind, counters, timer) = match report_type.to_ascii_lowercase().replace('_', "-").as_str() {
        "scan-report" => ("scan", SCAN_COUNTERS, "total-planning-duration"),
        "commit-report" => ("commit", COMMIT_COUNTERS, "total-duration"),
        _ => return Err(bad_request!("report-type must be scan-report or commit-report")),
    };
    metrics::counter!("iceraft_reports_total", "type" => kind).increment(1);
    // Java ignores a metric of a shape that it does not know.
    let find = |name: &str| Metric::deserialize(metrics.get(name)?).ok();
    for name in counters {
        if let Some(value) = find(name).and_then(|metric| u64::try_from(metric.value?).ok()) {
            metrics::counter!("iceraft_report_counter_total", "type" => kind, "metric" => *name).increment(value);
        }
    }
    if let Some(seconds) = find(timer).as_ref().and_then(Metric::seconds) {
        metrics::histogram!("iceraft_report_seconds", "type" => kind).record(seconds);
    }
    Ok(Reply::no_content())
}

impl Metric {
    fn seconds(&self) -> Option<f64> {
        let unit = match self.time_unit.as_ref()?.to_ascii_lowercase().as_str() {
            "nanoseconds" => 1e-9,
            "microseconds" => 1e-6,
            "milliseconds" => 1e-3,
            "seconds" => 1.0,
            _ => return None,
        };
        Some(self.total_duration?.max(0) as f64 * unit)
    }
}
