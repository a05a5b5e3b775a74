"""Does what an evaluator does when an alarm's condition changes: stores the state, and tells the notifier."""

import argparse

from aodh import queue, service, storage

from lab.launch import config_files

REASON = "Set by `lab fire`"


def main() -> None:
    parser = argparse.ArgumentParser("lab fire", description=__doc__)
    parser.add_argument("alarm_id")
    parser.add_argument("state", nargs="?", default="alarm", choices=["alarm", "ok", "insufficient data"])
    options = parser.parse_args()
    conf = service.prepare_service([], config_files("aodh"))
    database = storage.get_connection_from_config(conf)
    alarm = next(iter(database.get_alarms(alarm_id=options.alarm_id)), None)
    if not alarm:
        raise SystemExit(f"no alarm has the id `{options.alarm_id}`")
    previous, alarm.state, alarm.state_reason = alarm.state, options.state, REASON
    database.update_alarm(alarm)
    queue.AlarmNotifier(conf).notify(alarm, previous, REASON, {})


if __name__ == "__main__":
    main()
