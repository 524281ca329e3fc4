//! `iceraft job`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use iceraft_api::JobList;
use serde_json::{Value, json};

use super::client::Client;
use super::options::Options;
use super::output::{Output, note, print, table};
use super::transport::{segment, with_query};

const JOBS: &str = "/_admin/jobs";
const COLUMNS: [&str; 9] =
    ["job_id", "kind", "state", "due_at", "attempts", "warehouse", "namespace", "name", "deletes"];

pub const HELD: &str = "Deletions are held, since the catalog may have gone back in time while the store has not. \
    `iceraft job resume` shows what would be deleted, and lets it go.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the jobs that wait or run, and those that have ended within a day
    List {
        /// Only this warehouse's
        #[arg(long)]
        warehouse: Option<String>,
        /// Only those that are queued, running, held, failed, done or cancelled
        #[arg(long)]
        state: Option<String>,
    },
    /// Show one job
    Show { id: String },
    /// Call off a purge, and keep the table's files, or stop a run of maintenance
    Cancel { id: String },
    /// Show what a restore has held back from being deleted, and let it go
    Resume {
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
        /// Only show it
        #[arg(long, conflicts_with = "yes")]
        dry_run: bool,
    },
}

pub async fn run(options: &Options, command: Command) -> Result<()> {
    let (client, output) = (Client::new(options)?, options.output);
    match command {
        Command::List { warehouse, state } => {
            let listed = list(&client, warehouse.as_deref(), state.as_deref()).await?;
            if listed.deletions_held {
                note(HELD);
            }
            output.list(&json!(listed), "jobs", &COLUMNS)
        }
        Command::Show { id } => output.object(&client.get(&format!("{JOBS}/{}", segment(&id)?)).await?),
        Command::Cancel { id } => {
            let reply = client.delete(&format!("{JOBS}/{}", segment(&id)?)).await?;
            output.done(&reply, "The job is cancelled, and the files that are left stay.")
        }
        Command::Resume { yes, dry_run } => {
            let listed = list(&client, None, Some("held")).await?;
            if !listed.deletions_held {
                return output.done(&json!(listed), "Nothing is held.");
            }
            let deletes_files = show_deletions(&listed, output)?;
            if dry_run {
                return output.done(&json!(listed), "Deletions are still held.");
            }
            ensure!(yes || !deletes_files || is_confirmed()?, "nothing was resumed: answer yes, or give --yes");
            client.post(&format!("{JOBS}/resume"), json!({})).await?;
            output.done(&json!({"jobs": listed.jobs}), "Deletions are resumed.")
        }
    }
}

/// All pages as one.
async fn list(client: &Client, warehouse: Option<&str>, state: Option<&str>) -> Result<JobList> {
    let mut jobs = Vec::new();
    let mut after: Option<String> = None;
    loop {
        let query = [("warehouse", warehouse), ("state", state), ("after", after.as_deref())];
        let page: JobList = client.read(&with_query(JOBS, &query)).await?;
        jobs.extend(page.jobs);
        after = page.next;
        if after.is_none() {
            return Ok(JobList { deletions_held: page.deletions_held, jobs, next: None });
        }
    }
}

/// False if no job would delete a file.
fn show_deletions(listed: &JobList, output: Output) -> Result<bool> {
    let deleting: Vec<Value> = listed.jobs.iter().filter(|job| !job.deletes.is_empty()).map(|job| json!(job)).collect();
    let maintained = listed.jobs.iter().filter(|job| job.kind == "maintain").count();
    let mut text = if deleting.is_empty() {
        if maintained == 0 { "No held job deletes a file." } else { "No held job deletes a table." }.to_owned()
    } else {
        format!(
            "These jobs will delete all files under their locations:\n\n{}\n\nA table may have been restored, or its \
             location used again, after this catalog's state was saved.\nTo keep one's files, first run `iceraft table \
             restore` or `iceraft job cancel`.",
            table(&deleting, &COLUMNS)
        )
    };
    if maintained > 0 {
        let runs = if maintained == 1 { "1 run".to_owned() } else { format!("{maintained} runs") };
        text += &format!(
            "\n\n{runs} of maintenance will go on, and may delete files that this catalog's snapshots do not \
             have.\nIf another catalog still uses these tables, first turn the `maintenance.*` settings off."
        );
    }
    match output {
        Output::Table => print(&text)?,
        Output::Json => text.lines().for_each(note),
    }
    Ok(!deleting.is_empty() || maintained > 0)
}

fn is_confirmed() -> Result<bool> {
    write!(io::stderr(), "Let them go? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
