from sayso.main import main

raise SystemExit(main())
