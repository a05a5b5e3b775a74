//! The state on a PostgreSQL server, which is all that coordinates the processes that share it.
//!
//! Each change is a single statement. That takes one round trip, and a process that stalls never
//! leaves a transaction open, so it holds no lock that a failover would wait for.

mod address;
mod lease;
mod primary;
mod schema;
mod session;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use calor_core::StoreError;
use calor_core::guest::Notifier;
use sqlx::{Connection, PgPool, Postgres, QueryBuilder};
use tokio::time::Instant;

use crate::database::Row;
use crate::statement::{Bound, Change, Column, Statement};
use crate::{Cause, Keyring, failed};
pub(crate) use lease::Held;
use primary::{Primary, READ_ONLY};
pub(crate) use session::Peer;
use session::Session;

/// How long a statement is tried again. A session gives up sooner, so an operation is dropped, to
/// be resumed, before a read can fail one of its resources.
const RETRY_BUDGET: Duration = Duration::from_secs(30);
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

/// Well within the limit on a notification. An empty one wakes every listener.
const LONGEST_TOPIC: usize = 4000;

pub(crate) struct Server {
    /// For messages. It holds no password.
    pub(crate) place: String,
    primary: Arc<Primary>,
    session: Session,
}

impl Server {
    pub(crate) async fn connect(url: &str, keyring: Arc<Keyring>) -> Result<Self, StoreError> {
        let hosts = address::parse(url).map_err(|cause| failed("read the state's URL", cause))?;
        let place = address::describe(&hosts);
        let prepare = async {
            let (primary, mut connection) = Primary::open(hosts).await?;
            schema::migrate(&mut connection).await?;
            connection.close().await.map_err(explain)?;
            Ok::<_, Cause>(Arc::new(primary))
        };
        let primary =
            prepare.await.map_err(|cause| failed(format!("open the state in {place}"), cause))?;
        Ok(Self { place, session: Session::new(primary.clone(), keyring), primary })
    }

    pub(crate) async fn read<T: Row>(&self, statement: &Statement) -> sqlx::Result<Vec<T>> {
        with_retries(|| {
            self.primary.run(|pool| async move {
                let mut query = QueryBuilder::new("");
                render(&mut query, statement);
                query.build_query_as().fetch_all(&pool).await
            })
        })
        .await
    }

    pub(crate) async fn write(&self, Change { mut steps, topics }: Change) -> sqlx::Result<()> {
        let told = topics.iter().map(|it| if it.len() > LONGEST_TOPIC { "" } else { it });
        let notify = Statement::new("SELECT pg_notify(?, column1) FROM ?").text(session::TOPICS);
        steps.push(notify.rows([Column::texts(told.map(str::to_owned))]));
        steps.retain(|step| step.row_count() > 0);
        let steps = &steps;
        let attempt = |pool: PgPool| async move { as_one(steps).build().execute(&pool).await };
        with_retries(|| self.primary.run(attempt)).await?;
        self.session.notifier().notify(topics.iter().map(String::as_str));
        Ok(())
    }

    pub(crate) async fn write_in_turn(&self, steps: &[Statement]) -> sqlx::Result<()> {
        let mut transaction = self.primary.link().pool.begin().await?;
        for step in steps {
            let mut query = QueryBuilder::new("");
            render(&mut query, step);
            query.build().execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }

    pub(crate) fn notifier(&self) -> &Notifier {
        self.session.start();
        self.session.notifier()
    }

    /// Gives up this process's leases.
    pub(crate) async fn close(&self) {
        self.session.end().await;
        tokio::time::timeout(Duration::from_secs(1), self.primary.link().pool.close()).await.ok();
    }
}

/// Rides out a restart or a fail-over. An attempt that got no answer may have taken effect.
async fn with_retries<T, F>(attempt: impl FnMut() -> F) -> sqlx::Result<T>
where
    F: Future<Output = sqlx::Result<T>>,
{
    let mut first_failure = None;
    let pauses = ConstantBuilder::new().with_delay(BETWEEN_TRIES).with_jitter().without_max_times();
    let is_worth_it = |error: &sqlx::Error| {
        may_pass(error) && first_failure.get_or_insert_with(Instant::now).elapsed() < RETRY_BUDGET
    };
    attempt.retry(pauses).when(is_worth_it).await
}

fn may_pass(error: &sqlx::Error) -> bool {
    /// A broken connection, a deadlock, too many connections, a server that stops or starts, and one
    /// that has become a standby.
    const PASSING: [&str; 5] = ["08", "40", "53300", "57P", READ_ONLY];
    match error {
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::PoolTimedOut => true,
        _ => code(error).is_some_and(|code| PASSING.iter().any(|start| code.starts_with(start))),
    }
}

fn code(error: &sqlx::Error) -> Option<Cow<'_, str>> {
    error.as_database_error()?.code()
}

/// Steps that select run first and in order, and then those that write.
fn as_one(steps: &[Statement]) -> QueryBuilder<Postgres> {
    let (mut query, mut selected) = (QueryBuilder::new(""), Vec::new());
    for (index, step) in steps.iter().enumerate() {
        query.push(if index == 0 { "WITH" } else { "," }).push(format_args!(" step{index} AS ("));
        render(&mut query, step);
        query.push(")");
        if step.on_postgres.unwrap_or(&step.sql).starts_with("SELECT") {
            selected.push(format!("(SELECT count(*) FROM step{index})"));
        }
    }
    query.push(" SELECT ").push(selected.join(", "));
    query
}

fn render(query: &mut QueryBuilder<Postgres>, statement: &Statement) {
    let mut values = statement.values.iter();
    for text in statement.on_postgres.unwrap_or(&statement.sql).split('?') {
        query.push(text);
        match values.next() {
            None => {}
            Some(Bound::Text(text)) => _ = query.push_bind(storable(text)),
            Some(Bound::Number(number)) => _ = query.push_bind(number),
            Some(Bound::Rows(columns)) => {
                let mut arrays = query.push("unnest(").separated(", ");
                for column in columns {
                    match column {
                        Column::Numbers(numbers) => arrays.push_bind(numbers),
                        Column::Texts(texts) => {
                            let texts = texts.iter().map(|text| text.as_deref().map(storable));
                            arrays.push_bind(texts.collect::<Vec<_>>())
                        }
                    };
                }
                let names: Vec<_> = (1..=columns.len()).map(|at| format!("column{at}")).collect();
                query.push(format_args!(") AS given ({})", names.join(", ")));
            }
        }
    }
}

/// PostgreSQL's text holds no NUL. A body has none, being JSON, but a name that is sought may.
fn storable(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

pub(crate) fn explain(error: sqlx::Error) -> Cause {
    match error {
        sqlx::Error::Database(refusal) => refusal.message().into(),
        error if error.to_string().contains("UnknownIssuer") => {
            "its certificate is from an unknown CA; name the CA's file in `sslrootcert`".into()
        }
        sqlx::Error::Io(error) => error.into(),
        sqlx::Error::PoolTimedOut => "it does not answer".into(),
        error => error.to_string().into(),
    }
}
