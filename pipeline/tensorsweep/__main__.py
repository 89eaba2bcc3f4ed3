from tensorsweep.cli import main

raise SystemExit(main())
