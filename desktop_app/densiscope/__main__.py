from densiscope.cli import main

raise SystemExit(main())
