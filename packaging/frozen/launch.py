"""The frozen app's entry point."""

import sys

import outer_environment

from sayso.main import main

outer_environment.restore()
sys.exit(main())
