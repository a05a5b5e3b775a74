name: Calor::Files
description: Holds the files beside a blueprint for its scripts to download
