//! Several servers, and a pooler in front of one.

use std::os::unix::net::UnixListener;

use calor_core::{Batch, Lease, StackId, Store};
use calor_store::{Keyring, SqlStore};
use tempfile::TempDir;

use crate::guest::hears;
use crate::server::Shell;
use crate::{chain, create, event, key};

/// Servers are known by their folders, and their sockets by their ports: `a` has 1 and `b` has 2.
struct Site {
    shell: Shell,
    folder: TempDir,
}

impl Site {
    fn new() -> Self {
        let mut site = Self { shell: Shell::start(), folder: tempfile::tempdir().unwrap() };
        site.shell.create_server("a");
        site.start("a", 1);
        site
    }

    /// `b` is a synchronous standby of `a`.
    fn with_standby() -> Self {
        let mut site = Self::new();
        site.shell.run("pg_basebackup -h $PWD -p 1 -U calor -D b -R -c fast --no-sync");
        site.start("b", 2);
        site.shell.run("echo \"synchronous_standby_names = '*'\" >>a/postgresql.conf");
        site.shell.run("pg_ctl restart -s -w -D a -l log");
        site
    }

    fn start(&mut self, name: &str, port: u16) {
        self.shell.start_server(name, &format!("-p {port}"));
    }

    async fn open(&self, ports: &str) -> Result<SqlStore, String> {
        let host = self.shell.folder.display();
        let url = format!("postgres://calor@localhost/postgres?host={host}&port={ports}");
        let keyring = Keyring::at(self.folder.path().join("key"));
        SqlStore::connect(&url, keyring).await.map_err(|error| chain(&error))
    }
}

async fn note(lease: &dyn Lease, id: StackId, reason: &str) {
    lease.fence().unwrap()().await;
    lease.commit(Batch { events: vec![event(reason)], ..Batch::new(id) }).await.unwrap();
}

async fn notes(store: &SqlStore, id: StackId) -> Vec<String> {
    store.events(id, 0, 99).await.unwrap().iter().map(|it| it.reason.to_string()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lease_outlives_its_primary_which_is_not_believed_when_it_returns() {
    let mut site = Site::with_standby();
    let _silent = UnixListener::bind(site.shell.folder.join(".s.PGSQL.3")).unwrap();
    let store = site.open("3,4,2,1").await.unwrap();
    let reader = site.open("1,2").await.unwrap();
    let id = create(&store, "db").await;
    let lease = store.lock(&key("db"), "a test").await.unwrap();
    note(&*lease, id, "before").await;
    assert_eq!(notes(&reader, id).await, ["made", "before"]);
    let refusal = site.open("2,4").await.err().unwrap();
    assert!(refusal.contains("no host takes writes") && refusal.contains("read-only"), "{refusal}");

    site.shell.run("pg_ctl stop -s -m immediate -D a; pg_ctl promote -s -w -D b");
    note(&*lease, id, "after").await;
    assert_eq!(notes(&reader, id).await, ["made", "before", "after"]);
    hears(&store, &reader).await;

    site.start("a", 1);
    assert_eq!(notes(&site.open("1,2").await.unwrap(), id).await, ["made", "before", "after"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_primary_that_returns_as_a_standby_is_left() {
    let mut site = Site::with_standby();
    let store = site.open("1,2").await.unwrap();
    let id = create(&store, "db").await;
    let lease = store.lock(&key("db"), "a test").await.unwrap();

    site.shell.run("pg_ctl stop -s -m fast -D a; touch a/standby.signal");
    site.start("a", 1);
    site.shell.run("pg_ctl promote -s -w -D b");
    note(&*lease, id, "after").await;
    assert_eq!(notes(&store, id).await, ["made", "after"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn four_busy_processes_share_a_stock_pgbouncer() {
    let mut site = Site::new();
    site.shell.run(
        "echo '\"calor\" \"\"' >users; \
         printf '%s\\n' '[databases]' \"* = host=$PWD port=1\" '[pgbouncer]' 'listen_port = 6432' \
             \"unix_socket_dir = $PWD\" 'auth_type = trust' 'auth_file = users' 'logfile = log' \
             'pidfile = pooler.pid' >pooler.ini; \
         /usr/sbin/pgbouncer -q -d pooler.ini; until [ -S .s.PGSQL.6432 ]; do sleep 0.05; done",
    );
    let mut stores = Vec::new();
    for process in 0..4 {
        let store = site.open("6432").await.unwrap();
        let made = (0..20).map(|stack| {
            let store = store.clone();
            async move { create(&store, &format!("s{process}-{stack}")).await }
        });
        made.collect::<tokio::task::JoinSet<_>>().join_all().await;
        stores.push(store);
    }
    assert_eq!(stores[0].stacks().await.unwrap().len(), 80);
    hears(&stores[0], &stores[3]).await;
}
