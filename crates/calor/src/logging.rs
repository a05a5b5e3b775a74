//! calor's own log lines, on stderr.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// The first call holds.
pub(crate) fn start(level: Level, is_json: bool) {
    // Libraries' own lines may quote a request or a statement.
    let ours = Targets::new().with_target("calor", level);
    let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false);
    let logs = logs.with_max_level(level);
    let _ = match is_json {
        true => {
            logs.json().flatten_event(true).with_current_span(false).finish().with(ours).try_init()
        }
        false => logs.finish().with(ours).try_init(),
    };
}
