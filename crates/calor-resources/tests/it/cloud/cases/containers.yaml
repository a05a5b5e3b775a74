- step: create
  imports: true
  resources:
    named:
      type: OS::Swift::Container
      properties: {name: ~~ box, X-Container-Read: ".r:*, .rlistings", X-Container-Meta: {Owner: web, Copies: 2}}
    plain: {type: OS::Swift::Container, properties: {PurgeOnDelete: true}}
  outputs:
    id: [{get_resource: named}, ~~ box]
    count: [{get_attr: [named, ObjectCount]}, "0"]
    headers: [{get_attr: [named, HeadContainer]}, {x-container-meta-owner: web, x-container-meta-copies: "2", x-container-read: ".r:*"}]
    url: [{get_attr: [plain, WebsiteURL]}, http*]
  meddle:
    - [object-store, DELETE, "@named"]
  drifts: [named]
- step: the named one changes in place, and the other is replaced
  resources:
    named: {properties: {X-Container-Read: null, X-Container-Meta: {Owner: db}}}
    plain: {properties: {X-Container-Meta: {Kind: new}, X-Account-Meta: {Calor-Test: ran}}}
  replaces: [plain]
  outputs:
    headers: [{get_attr: [named, HeadContainer]}, {x-container-meta-owner: db, x-container-meta-copies: null, x-container-read: null}]
