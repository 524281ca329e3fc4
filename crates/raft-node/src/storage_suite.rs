//! openraft's own tests of a log store and a state machine.

use openraft::StorageError;
use openraft::testing::log::{StoreBuilder, Suite};
use tempfile::TempDir;

use crate::data_dir::DataDir;
use crate::log_store::LogStore;
use crate::machine::Machine;
use crate::types::Types;

struct OnDisk;

impl StoreBuilder<Types, LogStore, Machine, TempDir> for OnDisk {
    async fn build(&self) -> Result<(TempDir, LogStore, Machine), StorageError<Types>> {
        let folder = tempfile::tempdir().unwrap();
        let data = DataDir::open(folder.path()).unwrap();
        Ok((folder, data.log, Machine::new(data.state)))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn stores_pass_the_openraft_suite() {
    Suite::test_all(OnDisk).await.unwrap();
}
