name: OS::Sahara::Job
description: A data processing job in Sahara
support: retired
any_property: true
any_attribute: true
