name: OS::Designate::Record
description: A DNS record in Designate's first API
support: retired
any_property: true
any_attribute: true
