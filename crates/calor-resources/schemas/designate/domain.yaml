name: OS::Designate::Domain
description: A DNS zone in Designate's first API
support: retired
any_property: true
any_attribute: true
