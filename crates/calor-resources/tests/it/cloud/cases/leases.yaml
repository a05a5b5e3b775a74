- step: create
  resources:
    hosts:
      type: OS::Blazar::Lease
      properties:
        name: ~~-hosts
        start_date: "2999-01-01 09:00"
        end_date: "2999-01-02 09:00"
        before_end_date: "2999-01-02 06:00"
        reservations: [{resource_type: "physical:host", min: 1, max: 1}]
    servers:
      type: OS::Blazar::Lease
      properties:
        name: a name that is long enough to leave no room at all for the marker that it needs
        start_date: "2999-02-01 09:00"
        end_date: "2999-02-02 09:00"
        reservations: [{resource_type: "virtual:instance", amount: 1, vcpus: 1, memory_mb: 512, disk_gb: 1}]
  outputs:
    status: [{get_attr: [hosts, status]}, PENDING]
    amount: [{get_attr: [servers, reservations, 0, amount]}, 1]
  holds:
    reservation leases/@hosts:
      lease:
        name: ~~-hosts
        reservations: [{min: 1, max: 1, before_end: default}]
        events: [{event_type: start_lease}, {event_type: end_lease}, {event_type: before_end_lease, time: "2999-01-02T06:00*"}]
    reservation leases/@servers: {lease: {name: a name that is long enough to leave no room at all for the marker that it needs}}
  meddle:
    - [reservation, DELETE, leases/@hosts]
  drifts: [hosts]
- step: move a lease
  resources:
    hosts: {properties: {start_date: "2999-03-01 09:00", end_date: "2999-03-02 09:00", before_end_date: null}}
  replaces: [hosts]
  holds:
    reservation leases/@hosts: {lease: {start_date: "2999-03-01T09:00*"}}
  imports: true
