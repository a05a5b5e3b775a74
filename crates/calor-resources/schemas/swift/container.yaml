name: OS::Swift::Container
description: A container of objects
properties:
  name: {type: string}
  X-Container-Read: {type: string}
  X-Container-Write: {type: string}
  X-Container-Meta: {type: map, default: {}}
  X-Account-Meta: {type: map, default: {}}
  PurgeOnDelete: {type: boolean, default: false}
attributes:
  DomainName: {type: string}
  WebsiteURL: {type: string}
  RootURL: {type: string}
  ObjectCount: {type: integer}
  BytesUsed: {type: integer}
  HeadContainer: {type: map}
