#!/bin/sh
set -eu
kill "$(ctx instance runtime-properties pid)" || ctx logger warning "The site had stopped already"
