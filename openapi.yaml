info:
  description: Fits linear least-squares models by gradient descent, and checks them exactly.
  title: Pente
  version: 0.1.0
security:
- key: []
- {}
paths:
  /v1/fits:
    post:
      summary: Fit one dataset
      tags:
      - submissions
      operationId: create_fit
      parameters:
      - in: query
        name: method
        description: By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`.
        schema:
          type: string
          enum:
          - gradient_descent
          - sequential
          - momentum
          - line_search
          - conjugate_gradient
        required: false
      - in: query
        name: learning_rate
        description: For fixed-step methods. By default chosen from the Hessian's spectrum.
        schema:
          type:
          - number
          - 'null'
          minimum: 0.0
        required: false
      - in: query
        name: momentum
        description: For the momentum method. By default chosen from the spectrum.
        schema:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: standardize
        description: Descend on centred, scaled features. True unless `learning_rate` is given.
        schema:
          type: boolean
        required: false
      - in: query
        name: max_iterations
        description: The most steps to take; 100,000 by default.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000000000
        required: false
      - in: query
        name: tolerance
        description: Stop at this gradient norm. By default the rule is free of scale.
        schema:
          type:
          - number
          - 'null'
          minimum: 0.0
        required: false
      - in: query
        name: time_limit
        description: Seconds of descent for each dataset; 600 by default.
        schema:
          type: number
          minimum: 0.0
        required: false
      - in: query
        name: initial_coefficients
        description: Where to start, in your units; else zeros.
        schema:
          type:
          - array
          - 'null'
          items:
            type: number
        required: false
        explode: true
        style: form
      - in: query
        name: initial_intercept
        description: Where to start, in your units; else zero.
        schema:
          type: number
        required: false
      - in: query
        name: fit_intercept
        description: False holds the intercept at 0.
        schema:
          type: boolean
        required: false
      - in: query
        name: l1
        description: The lasso penalty, or `auto` to cross-validate it.
        schema:
          type:
          - number
          - string
        required: false
      - in: query
        name: l2
        description: The ridge penalty, or `auto` to cross-validate it.
        schema:
          type:
          - number
          - string
        required: false
      - in: query
        name: folds
        description: For a penalty that is `auto`; 5 by default.
        schema:
          type: integer
          minimum: 2
          maximum: 1000
        required: false
      - in: query
        name: penalty_units
        description: '`sd` penalises each coefficient times its feature''s standard deviation. By default
          `data`, or `sd` with `auto`.'
        schema:
          type: string
          enum:
          - data
          - sd
        required: false
      - in: query
        name: bounds
        description: Limits on coefficients, such as `price <= 0`. `*` is all but the intercept.
        schema:
          type:
          - array
          - 'null'
          items:
            type: string
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: objective
        description: '`huber` resists outliers in y; else `squared`.'
        schema:
          type: string
          enum:
          - squared
          - huber
        required: false
      - in: query
        name: huber_threshold
        description: The residual, over the scale, at which `huber` turns linear; 1.35 by default.
        schema:
          type: number
          minimum: 1.0
          maximum: 1000000.0
        required: false
      - in: query
        name: degree
        description: Fit powers 1 to this of each feature.
        schema:
          type: integer
          minimum: 1
          maximum: 500
        required: false
      - in: query
        name: missing
        description: What to do with a row that lacks a value; else `drop`.
        schema:
          type: string
          enum:
          - drop
          - reject
        required: false
      - in: query
        name: confidence
        description: The level of intervals; 0.95 by default.
        schema:
          type: number
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: standard_errors
        description: How to estimate them. By default `classical`, `hc3` for `huber`, or `cluster` given
          a cluster column.
        schema:
          type: string
          enum:
          - classical
          - hc0
          - hc1
          - hc2
          - hc3
          - hac
          - cluster
        required: false
      - in: query
        name: hac_lags
        description: For `hac` errors. By default 4 (rows / 100)^(2/9).
        schema:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2000
        required: false
      - in: query
        name: holdout
        description: 'Rows to test the fit on instead: a fraction from the end, or a boolean column.'
        schema:
          type:
          - number
          - string
          - 'null'
        required: false
      - in: query
        name: webhook_url
        description: Gets the ended job as a Standard Webhooks event.
        schema:
          type:
          - string
          - 'null'
          maxLength: 1000
        required: false
      - in: query
        name: label
        description: Your own text, echoed in the job.
        schema:
          type:
          - string
          - 'null'
          maxLength: 1000
        required: false
      - in: query
        name: ttl
        description: Seconds to keep the job after it ends; 0 keeps it until it is deleted.
        schema:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
        required: false
      - in: query
        name: formula
        description: The model, such as `log(units) ~ log(price) + C(store)`, in place of `y` and `x`.
        schema:
          type: string
          maxLength: 20000
        required: false
      - in: query
        name: x
        description: Feature columns; `*` is every other column. Optional if there is just one.
        schema:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: y
        description: The column to predict, unless there is a formula.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
        required: false
      - in: query
        name: weights
        description: A column of weights.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
        required: false
      - in: query
        name: cluster
        description: A column whose cells group the rows, for clustered standard errors.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
        required: false
      - in: query
        name: delimiter
        description: The character between cells, or `tab` or `space`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: decimal
        description: The decimal mark. By default detected.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: thousands
        description: The mark between thousands. By default detected.
        schema:
          type: string
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
        required: false
      - in: query
        name: date_format
        description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: skip_rows
        description: Lines to pass over at the top.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000000
        required: false
      - in: query
        name: max_rows
        description: How many rows of data the table has.
        schema:
          type: integer
          minimum: 1
          maximum: 1000000000000
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: missing_values
        description: More spellings of a missing value. In a category they replace `NA`.
        schema:
          type: array
          items:
            type: string
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: False if no row names the columns, which are then 1, 2, …
        schema:
          type: boolean
        required: false
      - in: header
        name: Prefer
        description: '`wait=N` holds the reply until the job ends, up to 60 s.'
        schema:
          type: string
        example: wait=10
      - in: header
        name: Idempotency-Key
        description: The same key, data and options give the same job, for as long as it lives.
        schema:
          type: string
          minLength: 1
          maxLength: 255
      responses:
        '201':
          description: The job, which ended within the wait.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitJob'
          headers:
            Location:
              description: The job's path.
              schema:
                type: string
          links:
            get_job:
              operationId: get_job
              parameters:
                id: $response.body#/id
            cancel_job:
              operationId: cancel_job
              parameters:
                id: $response.body#/id
            delete_job:
              operationId: delete_job
              parameters:
                id: $response.body#/id
            get_history:
              operationId: get_history
              parameters:
                id: $response.body#/id
            get_results:
              operationId: get_results
              parameters:
                id: $response.body#/id
            predict:
              operationId: predict
              parameters:
                id: $response.body#/id
            get_plot:
              operationId: get_plot
              parameters:
                id: $response.body#/id
        '202':
          description: The job, which is on disk and will end.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitJob'
          headers:
            Location:
              description: The job's path.
              schema:
                type: string
          links:
            get_job:
              operationId: get_job
              parameters:
                id: $response.body#/id
            cancel_job:
              operationId: cancel_job
              parameters:
                id: $response.body#/id
            delete_job:
              operationId: delete_job
              parameters:
                id: $response.body#/id
            get_history:
              operationId: get_history
              parameters:
                id: $response.body#/id
            get_results:
              operationId: get_results
              parameters:
                id: $response.body#/id
            predict:
              operationId: predict
              parameters:
                id: $response.body#/id
            get_plot:
              operationId: get_plot
              parameters:
                id: $response.body#/id
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
        '507':
          $ref: '#/components/responses/Problem507'
      description: The query's parameters are for a file. With JSON, options go in the body.
      requestBody:
        description: JSON, or a file with its options in the query.
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/FitRequest'
              - $ref: '#/components/schemas/TableFitRequest'
            example:
              x:
              - 1
              - 2
              - 3
              y:
              - 2
              - 5
              - 3
          text/csv:
            schema:
              type: string
              format: binary
          text/tab-separated-values:
            schema:
              type: string
              format: binary
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
        required: true
  /v1/batches:
    post:
      summary: Fit many datasets with the same features and options
      tags:
      - submissions
      operationId: create_batch
      parameters:
      - in: query
        name: method
        description: By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`.
        schema:
          type: string
          enum:
          - gradient_descent
          - sequential
          - momentum
          - line_search
          - conjugate_gradient
        required: false
      - in: query
        name: learning_rate
        description: For fixed-step methods. By default chosen from the Hessian's spectrum.
        schema:
          type:
          - number
          - 'null'
          minimum: 0.0
        required: false
      - in: query
        name: momentum
        description: For the momentum method. By default chosen from the spectrum.
        schema:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: standardize
        description: Descend on centred, scaled features. True unless `learning_rate` is given.
        schema:
          type: boolean
        required: false
      - in: query
        name: max_iterations
        description: The most steps to take; 100,000 by default.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000000000
        required: false
      - in: query
        name: tolerance
        description: Stop at this gradient norm. By default the rule is free of scale.
        schema:
          type:
          - number
          - 'null'
          minimum: 0.0
        required: false
      - in: query
        name: time_limit
        description: Seconds of descent for each dataset; 600 by default.
        schema:
          type: number
          minimum: 0.0
        required: false
      - in: query
        name: initial_coefficients
        description: Where to start, in your units; else zeros.
        schema:
          type:
          - array
          - 'null'
          items:
            type: number
        required: false
        explode: true
        style: form
      - in: query
        name: initial_intercept
        description: Where to start, in your units; else zero.
        schema:
          type: number
        required: false
      - in: query
        name: fit_intercept
        description: False holds the intercept at 0.
        schema:
          type: boolean
        required: false
      - in: query
        name: l1
        description: The lasso penalty, or `auto` to cross-validate it.
        schema:
          type:
          - number
          - string
        required: false
      - in: query
        name: l2
        description: The ridge penalty, or `auto` to cross-validate it.
        schema:
          type:
          - number
          - string
        required: false
      - in: query
        name: folds
        description: For a penalty that is `auto`; 5 by default.
        schema:
          type: integer
          minimum: 2
          maximum: 1000
        required: false
      - in: query
        name: penalty_units
        description: '`sd` penalises each coefficient times its feature''s standard deviation. By default
          `data`, or `sd` with `auto`.'
        schema:
          type: string
          enum:
          - data
          - sd
        required: false
      - in: query
        name: bounds
        description: Limits on coefficients, such as `price <= 0`. `*` is all but the intercept.
        schema:
          type:
          - array
          - 'null'
          items:
            type: string
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: objective
        description: '`huber` resists outliers in y; else `squared`.'
        schema:
          type: string
          enum:
          - squared
          - huber
        required: false
      - in: query
        name: huber_threshold
        description: The residual, over the scale, at which `huber` turns linear; 1.35 by default.
        schema:
          type: number
          minimum: 1.0
          maximum: 1000000.0
        required: false
      - in: query
        name: degree
        description: Fit powers 1 to this of each feature.
        schema:
          type: integer
          minimum: 1
          maximum: 500
        required: false
      - in: query
        name: missing
        description: What to do with a row that lacks a value; else `drop`.
        schema:
          type: string
          enum:
          - drop
          - reject
        required: false
      - in: query
        name: confidence
        description: The level of intervals; 0.95 by default.
        schema:
          type: number
          minimum: 0.0
          maximum: 1.0
        required: false
      - in: query
        name: standard_errors
        description: How to estimate them. By default `classical`, `hc3` for `huber`, or `cluster` given
          a cluster column.
        schema:
          type: string
          enum:
          - classical
          - hc0
          - hc1
          - hc2
          - hc3
          - hac
          - cluster
        required: false
      - in: query
        name: hac_lags
        description: For `hac` errors. By default 4 (rows / 100)^(2/9).
        schema:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2000
        required: false
      - in: query
        name: holdout
        description: 'Rows to test the fit on instead: a fraction from the end, or a boolean column.'
        schema:
          type:
          - number
          - string
          - 'null'
        required: false
      - in: query
        name: webhook_url
        description: Gets the ended job as a Standard Webhooks event.
        schema:
          type:
          - string
          - 'null'
          maxLength: 1000
        required: false
      - in: query
        name: label
        description: Your own text, echoed in the job.
        schema:
          type:
          - string
          - 'null'
          maxLength: 1000
        required: false
      - in: query
        name: ttl
        description: Seconds to keep the job after it ends; 0 keeps it until it is deleted.
        schema:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
        required: false
      - in: query
        name: formula
        description: The model, such as `log(units) ~ log(price) + C(store)`, in place of `y` and `x`.
        schema:
          type: string
          maxLength: 20000
        required: false
      - in: query
        name: x
        description: Feature columns; `*` is every other column. Optional if there is just one.
        schema:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: y
        description: The column to predict, unless there is a formula.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
        required: false
      - in: query
        name: weights
        description: A column of weights.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
        required: false
      - in: query
        name: cluster
        description: A column whose cells group the rows, for clustered standard errors.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
        required: false
      - in: query
        name: delimiter
        description: The character between cells, or `tab` or `space`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: decimal
        description: The decimal mark. By default detected.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: thousands
        description: The mark between thousands. By default detected.
        schema:
          type: string
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
        required: false
      - in: query
        name: date_format
        description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: skip_rows
        description: Lines to pass over at the top.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000000
        required: false
      - in: query
        name: max_rows
        description: How many rows of data the table has.
        schema:
          type: integer
          minimum: 1
          maximum: 1000000000000
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: missing_values
        description: More spellings of a missing value. In a category they replace `NA`.
        schema:
          type: array
          items:
            type: string
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: False if no row names the columns, which are then 1, 2, …
        schema:
          type: boolean
        required: false
      - in: query
        name: group_by
        description: The columns whose cells tell a batch's datasets apart.
        schema:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: header
        name: Prefer
        description: '`wait=N` holds the reply until the job ends, up to 60 s.'
        schema:
          type: string
        example: wait=10
      - in: header
        name: Idempotency-Key
        description: The same key, data and options give the same job, for as long as it lives.
        schema:
          type: string
          minLength: 1
          maxLength: 255
      responses:
        '201':
          description: The job, which ended within the wait.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchJob'
          headers:
            Location:
              description: The job's path.
              schema:
                type: string
          links:
            get_job:
              operationId: get_job
              parameters:
                id: $response.body#/id
            cancel_job:
              operationId: cancel_job
              parameters:
                id: $response.body#/id
            delete_job:
              operationId: delete_job
              parameters:
                id: $response.body#/id
            get_history:
              operationId: get_history
              parameters:
                id: $response.body#/id
            get_results:
              operationId: get_results
              parameters:
                id: $response.body#/id
            predict:
              operationId: predict
              parameters:
                id: $response.body#/id
            get_plot:
              operationId: get_plot
              parameters:
                id: $response.body#/id
        '202':
          description: The job, which is on disk and will end.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchJob'
          headers:
            Location:
              description: The job's path.
              schema:
                type: string
          links:
            get_job:
              operationId: get_job
              parameters:
                id: $response.body#/id
            cancel_job:
              operationId: cancel_job
              parameters:
                id: $response.body#/id
            delete_job:
              operationId: delete_job
              parameters:
                id: $response.body#/id
            get_history:
              operationId: get_history
              parameters:
                id: $response.body#/id
            get_results:
              operationId: get_results
              parameters:
                id: $response.body#/id
            predict:
              operationId: predict
              parameters:
                id: $response.body#/id
            get_plot:
              operationId: get_plot
              parameters:
                id: $response.body#/id
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
        '507':
          $ref: '#/components/responses/Problem507'
      description: The query's parameters are for a file. With JSON, options go in the body.
      requestBody:
        description: JSON, or a file with its options in the query.
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/BatchRequest'
              - $ref: '#/components/schemas/TableBatchRequest'
            example:
              datasets:
              - key: a
                x:
                - 1
                - 2
                - 3
                y:
                - 2
                - 5
                - 3
              l2: 0.1
          text/csv:
            schema:
              type: string
              format: binary
          text/tab-separated-values:
            schema:
              type: string
              format: binary
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
        required: true
  /v1/datasets:
    post:
      summary: Store a table
      description: A column that is ambiguous or holds a bad cell is stored too, and refused by a fit
        that uses it.
      tags:
      - datasets
      operationId: create_dataset
      parameters:
      - in: query
        name: delimiter
        description: The character between cells, or `tab` or `space`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: decimal
        description: The decimal mark. By default detected.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: thousands
        description: The mark between thousands. By default detected.
        schema:
          type: string
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
        required: false
      - in: query
        name: date_format
        description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: skip_rows
        description: Lines to pass over at the top.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000000
        required: false
      - in: query
        name: max_rows
        description: How many rows of data the table has.
        schema:
          type: integer
          minimum: 1
          maximum: 1000000000000
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: missing_values
        description: More spellings of a missing value. In a category they replace `NA`.
        schema:
          type: array
          items:
            type: string
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: False if no row names the columns, which are then 1, 2, …
        schema:
          type: boolean
        required: false
      - in: query
        name: label
        description: Your own text, echoed in the dataset.
        schema:
          type:
          - string
          - 'null'
          maxLength: 1000
        required: false
      - in: query
        name: ttl
        description: Seconds to keep it after its last upload; 0 keeps it until it is deleted.
        schema:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
        required: false
      - in: header
        name: Idempotency-Key
        description: The same key, table and options are stored only once.
        schema:
          type: string
          minLength: 1
          maxLength: 255
      responses:
        '201':
          description: The dataset.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredDataset'
          headers:
            Location:
              description: The dataset's path.
              schema:
                type: string
          links:
            get_dataset:
              operationId: get_dataset
              parameters:
                id: $response.body#/id
            append_rows:
              operationId: append_rows
              parameters:
                id: $response.body#/id
            change_dataset:
              operationId: change_dataset
              parameters:
                id: $response.body#/id
            delete_dataset:
              operationId: delete_dataset
              parameters:
                id: $response.body#/id
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
        '507':
          $ref: '#/components/responses/Problem507'
      requestBody:
        description: JSON, or a file with its options in the query.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/UploadRequest'
            example:
              data:
                price:
                - 1.5
                - 2
                - 2.5
                units:
                - 40
                - 31
                - 25
          text/csv:
            schema:
              type: string
              format: binary
          text/tab-separated-values:
            schema:
              type: string
              format: binary
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
        required: true
    get:
      summary: List your datasets, newest first
      tags:
      - datasets
      operationId: list_datasets
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 50
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next_cursor` of the page before.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: label
        description: Only datasets with this whole label.
        schema:
          type: string
          maxLength: 1000
        required: false
      responses:
        '200':
          description: A page of datasets.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredDatasetPage'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/datasets/{id}/rows:
    post:
      summary: Add rows to a dataset, all or none
      description: Columns are matched by name. Jobs that were accepted earlier do not see these rows.
      tags:
      - datasets
      operationId: append_rows
      parameters:
      - in: query
        name: delimiter
        description: The character between cells, or `tab` or `space`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: decimal
        description: The decimal mark. By default detected.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: thousands
        description: The mark between thousands. By default detected.
        schema:
          type: string
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
        required: false
      - in: query
        name: date_format
        description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: skip_rows
        description: Lines to pass over at the top.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000000
        required: false
      - in: query
        name: max_rows
        description: How many rows of data the table has.
        schema:
          type: integer
          minimum: 1
          maximum: 1000000000000
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: missing_values
        description: More spellings of a missing value. In a category they replace `NA`.
        schema:
          type: array
          items:
            type: string
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: False if no row names the columns, which are then 1, 2, …
        schema:
          type: boolean
        required: false
      - in: header
        name: Idempotency-Key
        description: The same key, table and options are stored only once.
        schema:
          type: string
          minLength: 1
          maxLength: 255
      responses:
        '200':
          description: The dataset.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredDataset'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
        '507':
          $ref: '#/components/responses/Problem507'
      requestBody:
        description: JSON, or a file with its options in the query.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AppendRequest'
            example:
              data:
                price:
                - 1.5
                - 2
                - 2.5
                units:
                - 40
                - 31
                - 25
          text/csv:
            schema:
              type: string
              format: binary
          text/tab-separated-values:
            schema:
              type: string
              format: binary
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
        required: true
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/datasets/{id}:
    get:
      summary: Get a dataset's columns and size
      tags:
      - datasets
      operationId: get_dataset
      parameters: []
      responses:
        '200':
          description: The dataset.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredDataset'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
    patch:
      summary: Change a dataset's label, or how long it is kept
      tags:
      - datasets
      operationId: change_dataset
      parameters: []
      responses:
        '200':
          description: The dataset.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredDataset'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      requestBody:
        description: What to change.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Changes'
            example:
              label: in use
              ttl: 0
        required: true
    delete:
      summary: Delete a dataset
      description: Jobs that were accepted still finish. Its rows leave storage when the last of them
        has.
      tags:
      - datasets
      operationId: delete_dataset
      parameters: []
      responses:
        '204':
          description: The dataset is gone.
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/jobs:
    get:
      summary: List your jobs, newest first
      tags:
      - jobs
      operationId: list_jobs
      parameters:
      - in: query
        name: status
        description: Only jobs in this state.
        schema:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - canceled
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 50
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next_cursor` of the page before.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: label
        description: Only jobs with this whole label.
        schema:
          type: string
          maxLength: 1000
        required: false
      responses:
        '200':
          description: A page of jobs.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/jobs/{id}:
    get:
      summary: Get a job's progress, or its result
      tags:
      - jobs
      operationId: get_job
      parameters:
      - in: header
        name: Prefer
        description: '`wait=N` holds the reply until the job ends, up to 60 s.'
        schema:
          type: string
        example: wait=10
      responses:
        '200':
          description: The job.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
    patch:
      summary: Change a job's label, or how long it is kept
      tags:
      - jobs
      operationId: change_job
      parameters: []
      responses:
        '200':
          description: The job.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      requestBody:
        description: What to change.
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Changes'
            example:
              label: in use
              ttl: 0
        required: true
    delete:
      summary: Stop a job and remove all its data
      tags:
      - jobs
      operationId: delete_job
      parameters: []
      responses:
        '204':
          description: The job is gone.
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/jobs/{id}/cancel:
    post:
      summary: Cancel a job
      description: A job that has ended stays as it is. A batch keeps the items already done.
      tags:
      - jobs
      operationId: cancel_job
      parameters: []
      responses:
        '200':
          description: The job.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/jobs/{id}/history:
    get:
      summary: Get the path of a single fit, also while it runs
      tags:
      - jobs
      operationId: get_history
      parameters: []
      responses:
        '200':
          description: At most 1,000 iterates, the early ones densest.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/History'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/jobs/{id}/path:
    get:
      summary: Get the held-out error and the coefficients at each penalty that `auto` tried
      tags:
      - jobs
      operationId: get_path
      parameters: []
      responses:
        '200':
          description: 100 penalties, the largest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PenaltyPath'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/jobs/{id}/results:
    get:
      summary: Get a batch's items, in input order
      description: '`json` comes in pages, and the other formats whole. CSV and Parquet have one row an
        item.

        A single fit is a batch of one.'
      tags:
      - results
      operationId: get_results
      parameters:
      - in: query
        name: key
        description: Only the items with these keys.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: status
        description: Only items in this state.
        schema:
          type: string
          enum:
          - succeeded
          - failed
          - canceled
        required: false
      - in: query
        name: usable
        description: Only the items that are, or are not, usable.
        schema:
          type: boolean
        required: false
      - in: query
        name: cursor
        description: The `next_cursor` of the page before.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: format
        description: '`json` is paged.'
        schema:
          type: string
          default: json
          enum:
          - json
          - jsonl
          - csv
          - parquet
        required: false
      - in: query
        name: limit
        description: Items a page; 1,000 by default.
        schema:
          type: integer
          minimum: 1
          maximum: 10000
        required: false
      responses:
        '200':
          description: The items.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ItemPage'
            application/jsonl:
              schema:
                type: string
                format: binary
            text/csv:
              schema:
                type: string
                format: binary
            application/vnd.apache.parquet:
              schema:
                type: string
                format: binary
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/jobs/{id}/predict:
    post:
      summary: Predict, with confidence and prediction intervals
      description: 'A table''s columns are matched by name, and in a batch each row goes to its own item.
        For points

        in a batch, send one `x` for every dataset, or `items` with an `x` for each key.'
      tags:
      - predictions
      operationId: predict
      parameters:
      - in: query
        name: format
        description: Of the answer to a table; else `json`.
        schema:
          type: string
          enum:
          - json
          - jsonl
          - csv
          - parquet
        required: false
      - in: query
        name: keep
        description: More columns to copy to the answer; `*` is all.
        schema:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: influence
        description: Add leverage, studentized residual and Cook's distance, for rows of the fit.
        schema:
          type: boolean
        required: false
      - in: query
        name: weights
        description: The column of weights, if it is not the fit's own.
        schema:
          type: string
          minLength: 1
          maxLength: 1000
        required: false
      - in: query
        name: solution
        description: Which fit predicts; else `exact`.
        schema:
          type: string
          enum:
          - exact
          - descent
        required: false
      - in: query
        name: delimiter
        description: The character between cells, or `tab` or `space`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: decimal
        description: The decimal mark. By default detected.
        schema:
          type: string
          enum:
          - .
          - ','
        required: false
      - in: query
        name: thousands
        description: The mark between thousands. By default detected.
        schema:
          type: string
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
        required: false
      - in: query
        name: date_format
        description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: skip_rows
        description: Lines to pass over at the top.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000000
        required: false
      - in: query
        name: max_rows
        description: How many rows of data the table has.
        schema:
          type: integer
          minimum: 1
          maximum: 1000000000000
        required: false
      - in: query
        name: sheet
        description: A workbook's sheet, by name or by number from 1.
        schema:
          type: string
          maxLength: 1000
        required: false
      - in: query
        name: missing_values
        description: More spellings of a missing value. In a category they replace `NA`.
        schema:
          type: array
          items:
            type: string
            maxLength: 1000
        required: false
        explode: true
        style: form
      - in: query
        name: header
        description: False if no row names the columns, which are then 1, 2, …
        schema:
          type: boolean
        required: false
      responses:
        '200':
          description: The predictions at points, of a fit or of each item, or those of a table's rows.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Predictions'
                - $ref: '#/components/schemas/BatchPredictions'
                - $ref: '#/components/schemas/TablePredictions'
            application/jsonl:
              schema:
                type: string
                format: binary
            text/csv:
              schema:
                type: string
                format: binary
            application/vnd.apache.parquet:
              schema:
                type: string
                format: binary
          headers:
            Pente-Rows-Without-Prediction:
              description: For a table in the request, how many rows have an `error`.
              schema:
                type: integer
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      requestBody:
        description: 'The points to predict at, or a table: a file, `data` or a stored `dataset`.'
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/PredictRequest'
              - $ref: '#/components/schemas/PredictTableRequest'
            example:
              x:
              - 4
              - 5
          text/csv:
            schema:
              type: string
              format: binary
          text/tab-separated-values:
            schema:
              type: string
              format: binary
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
        required: true
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/jobs/{id}/covariance:
    get:
      summary: Get the covariance of the exact coefficients
      description: It is of the kind that `standard_errors` chose.
      tags:
      - predictions
      operationId: get_covariance
      parameters:
      - in: query
        name: key
        description: Which item of a batch.
        schema:
          type: string
        required: false
      responses:
        '200':
          description: The covariance matrix.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Covariance'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /v1/jobs/{id}/plot.svg:
    get:
      summary: Plot the data with the fit, the residuals and the loss
      description: 'The points are a sample of at most 1,000 rows. An item of a batch has no loss curve.
        A single

        fit with an `auto` penalty also has its cross-validation error and its coefficient path.'
      tags:
      - plots
      operationId: get_plot
      parameters:
      - in: query
        name: compare
        description: Other fits' IDs, to overlay.
        schema:
          type: array
          maxItems: 8
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: key
        description: Which item of a batch to draw.
        schema:
          type: string
        required: false
      - in: query
        name: view
        description: '`descents` has only the losses, and the paths over the contours.'
        schema:
          type: string
          default: fit
          enum:
          - fit
          - descents
        required: false
      - in: query
        name: layout
        description: '`narrow` suits a phone.'
        schema:
          type: string
          default: wide
          enum:
          - wide
          - narrow
        required: false
      responses:
        '200':
          description: The plot.
          content:
            image/svg+xml:
              schema:
                type: string
                format: binary
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    parameters:
    - in: path
      name: id
      required: true
      schema:
        type: string
        minLength: 1
  /healthz:
    get:
      summary: Whether this process is alive
      tags:
      - operations
      operationId: get_health
      parameters: []
      responses:
        '200':
          description: It is alive.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      security: []
  /readyz:
    get:
      summary: Whether Redis and a warmed-up worker are there
      tags:
      - operations
      operationId: get_readiness
      parameters: []
      responses:
        '200':
          description: It is ready.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
      security: []
  /metrics:
    get:
      summary: Metrics for Prometheus
      tags:
      - operations
      operationId: get_metrics
      parameters: []
      responses:
        '200':
          description: The metrics.
          content:
            text/plain:
              schema:
                type: string
                format: binary
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /openapi.yaml:
    get:
      summary: This OpenAPI document
      tags:
      - operations
      operationId: get_spec
      parameters: []
      responses:
        '200':
          description: The spec.
          content:
            application/yaml:
              schema:
                type: string
                format: binary
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
tags:
- name: submissions
  description: Send data to be fitted.
- name: datasets
  description: Upload a table once, and fit it often.
- name: jobs
  description: Follow and manage jobs.
- name: results
  description: Fetch what a batch found.
- name: predictions
  description: Use what was fitted.
- name: plots
  description: See what was fitted.
- name: operations
  description: Health, metrics and this document.
openapi: 3.1.0
components:
  schemas:
    Error:
      type: object
      properties:
        code:
          type: integer
          description: Error code
        status:
          type: string
          description: Error name
        message:
          type: string
          description: Error message
        errors:
          type: object
          description: Errors
          additionalProperties: {}
      additionalProperties: false
    PaginationMetadata:
      type: object
      properties:
        total:
          type: integer
          description: Total number of items.
        total_pages:
          type: integer
          description: Total number of pages.
        first_page:
          type: integer
          description: First available page number.
        last_page:
          type: integer
          description: Last available page number.
        page:
          type: integer
          description: Current page number.
        previous_page:
          type: integer
          description: Previous page number.
        next_page:
          type: integer
          description: Next page number.
      additionalProperties: false
    Dataset:
      type: object
      properties:
        x:
          type: array
          items:
            anyOf:
            - type:
              - number
              - 'null'
            - type: array
              items:
                type:
                - number
                - 'null'
          description: A number, or a row of features, for each y.
        y:
          type: array
          items:
            type:
            - number
            - 'null'
          description: What is to be predicted. null marks a missing value.
        weights:
          type:
          - array
          - 'null'
          items:
            type:
            - number
            - 'null'
          description: One for each y. A row of weight 0 is absent.
        key:
          type: string
          description: Unique in the batch. By default its position.
      required:
      - x
      - y
      additionalProperties: false
    PredictItem:
      type: object
      properties:
        key:
          description: The item's key, or a list of its cells in the `group_by` columns.
          anyOf:
          - type: string
          - type: array
            items:
              type:
              - string
              - integer
              - boolean
              - 'null'
        x:
          type: array
          items:
            anyOf:
            - type:
              - number
              - string
              - boolean
              - 'null'
            - type: array
              items:
                type:
                - number
                - string
                - boolean
                - 'null'
          description: 'Raw features: a value, or a row of them, for each point. Dates are in ISO form.'
        weights:
          type: array
          items:
            type:
            - number
            - 'null'
          description: One for each point, for its prediction interval. By default 1.
      required:
      - key
      - x
      additionalProperties: false
    TablePredictions:
      type: object
      properties:
        items:
          type: array
          description: 'For each row sent: its columns, `prediction`, `confidence_lower`, `confidence_upper`,
            `prediction_lower`, `prediction_upper`, `extrapolated`, `error`, and any `residual`, `leverage`,
            `studentized_residual` and `cooks_distance`.'
          items:
            type: object
            additionalProperties: {}
      required:
      - items
      additionalProperties: false
    OptionsInUse:
      type: object
      properties:
        method:
          type: string
          enum:
          - gradient_descent
          - sequential
          - momentum
          - line_search
          - conjugate_gradient
          description: By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`.
        learning_rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: For fixed-step methods. By default chosen from the Hessian's spectrum.
        momentum:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: For the momentum method. By default chosen from the spectrum.
        standardize:
          type: boolean
          description: Descend on centred, scaled features. True unless `learning_rate` is given.
        max_iterations:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: The most steps to take; 100,000 by default.
        tolerance:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: Stop at this gradient norm. By default the rule is free of scale.
        time_limit:
          type: number
          minimum: 0.0
          description: Seconds of descent for each dataset; 600 by default.
        initial_coefficients:
          type:
          - array
          - 'null'
          description: Where to start, in your units; else zeros.
          items:
            type: number
        initial_intercept:
          type: number
          description: Where to start, in your units; else zero.
        fit_intercept:
          type: boolean
          description: False holds the intercept at 0.
        l1:
          type:
          - number
          - string
          description: The lasso penalty, or `auto` to cross-validate it.
        l2:
          type:
          - number
          - string
          description: The ridge penalty, or `auto` to cross-validate it.
        folds:
          type: integer
          minimum: 2
          maximum: 1000
          description: For a penalty that is `auto`; 5 by default.
        penalty_units:
          type: string
          enum:
          - data
          - sd
          description: '`sd` penalises each coefficient times its feature''s standard deviation. By default
            `data`, or `sd` with `auto`.'
        bounds:
          type:
          - array
          - 'null'
          description: Limits on coefficients, such as `price <= 0`. `*` is all but the intercept.
          items:
            type: string
            maxLength: 1000
        objective:
          type: string
          enum:
          - squared
          - huber
          description: '`huber` resists outliers in y; else `squared`.'
        huber_threshold:
          type: number
          minimum: 1.0
          maximum: 1000000.0
          description: The residual, over the scale, at which `huber` turns linear; 1.35 by default.
        degree:
          type: integer
          minimum: 1
          maximum: 500
          description: Fit powers 1 to this of each feature.
        missing:
          type: string
          enum:
          - drop
          - reject
          description: What to do with a row that lacks a value; else `drop`.
        confidence:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The level of intervals; 0.95 by default.
        standard_errors:
          type: string
          enum:
          - classical
          - hc0
          - hc1
          - hc2
          - hc3
          - hac
          - cluster
          description: How to estimate them. By default `classical`, `hc3` for `huber`, or `cluster` given
            a cluster column.
        hac_lags:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2000
          description: For `hac` errors. By default 4 (rows / 100)^(2/9).
        holdout:
          type:
          - number
          - string
          - 'null'
          description: 'Rows to test the fit on instead: a fraction from the end, or a boolean column.'
      additionalProperties: false
    Webhook:
      type: object
      properties:
        status:
          type:
          - string
          - 'null'
          description: '`pending`, `delivered` or `dropped`; null if the release that sent it kept no
            record.'
        attempts:
          type: integer
      required:
      - attempts
      - status
      additionalProperties: false
    Failure:
      type: object
      properties:
        code:
          type: string
        detail:
          type: string
      required:
      - code
      - detail
      additionalProperties: false
    FitProgress:
      type: object
      properties:
        fraction:
          type: number
        iterations:
          type: integer
        loss:
          type:
          - number
          - 'null'
        gradient_norm:
          type:
          - number
          - 'null'
      required:
      - fraction
      - gradient_norm
      - iterations
      - loss
      additionalProperties: false
    Penalty:
      type: object
      properties:
        l1:
          type:
          - number
          - 'null'
          description: As given, or as chosen.
        l2:
          type:
          - number
          - 'null'
          description: As given, or as chosen.
        units:
          type: string
          enum:
          - data
          - sd
          description: As `penalty_units` has them.
      required:
      - l1
      - l2
      - units
      additionalProperties: false
    Descent:
      type: object
      properties:
        learning_rate:
          type:
          - number
          - 'null'
        momentum:
          type:
          - number
          - 'null'
        max_stable_learning_rate:
          type:
          - number
          - 'null'
          description: A fixed step converges only below this.
        lambda_max:
          type:
          - number
          - 'null'
          description: The Hessian's largest eigenvalue.
        lambda_min:
          type:
          - number
          - 'null'
          description: Its smallest eigenvalue that is not zero.
        condition_number:
          type:
          - number
          - 'null'
        estimated_iterations:
          type:
          - number
          - 'null'
          description: Steps that a fixed-step run needs to converge.
        method:
          type: string
          enum:
          - gradient_descent
          - sequential
          - momentum
          - line_search
          - conjugate_gradient
          description: The method that ran.
        standardize:
          type: boolean
      required:
      - condition_number
      - estimated_iterations
      - lambda_max
      - lambda_min
      - learning_rate
      - max_stable_learning_rate
      - method
      - momentum
      - standardize
      additionalProperties: false
    Exact:
      type: object
      properties:
        loss:
          type:
          - number
          - 'null'
        rank:
          type: integer
          description: Counts the intercept.
        unique:
          type: boolean
        coefficients:
          type: array
          items:
            type:
            - number
            - 'null'
        intercept:
          type:
          - number
          - 'null'
        undetermined:
          type:
          - array
          - 'null'
          description: The coefficients, and `intercept`, that differ between equally good solutions.
          items:
            type: string
      required:
      - coefficients
      - intercept
      - loss
      - rank
      - undetermined
      - unique
      additionalProperties: false
    Comparison:
      type: object
      properties:
        agrees:
          type: boolean
          description: Both errors, where defined, are at most 1e-6.
        coefficient_error:
          type:
          - number
          - 'null'
          description: The relative distance between the standardised slopes.
        prediction_error:
          type:
          - number
          - 'null'
          description: The RMS distance between the fits, over y's standard deviation.
        loss_gap:
          type:
          - number
          - 'null'
      required:
      - agrees
      - coefficient_error
      - loss_gap
      - prediction_error
      additionalProperties: false
    CoefficientTest:
      type: object
      properties:
        standard_error:
          type:
          - number
          - 'null'
        t:
          type:
          - number
          - 'null'
        p_value:
          type:
          - number
          - 'null'
        lower:
          type:
          - number
          - 'null'
        upper:
          type:
          - number
          - 'null'
        vif:
          type:
          - number
          - 'null'
          description: The variance inflation factor.
      required:
      - lower
      - p_value
      - standard_error
      - t
      - upper
      - vif
      additionalProperties: false
    Statistics:
      type: object
      properties:
        r_squared:
          type:
          - number
          - 'null'
        adjusted_r_squared:
          type:
          - number
          - 'null'
        residual_sd:
          type:
          - number
          - 'null'
        degrees_of_freedom:
          type: integer
        f_statistic:
          type:
          - number
          - 'null'
        f_p_value:
          type:
          - number
          - 'null'
        durbin_watson:
          type:
          - number
          - 'null'
        max_abs_residual:
          type:
          - number
          - 'null'
        log_likelihood:
          type:
          - number
          - 'null'
        aic:
          type:
          - number
          - 'null'
        bic:
          type:
          - number
          - 'null'
        scale:
          type:
          - number
          - 'null'
          description: Huber's sigma.
        outliers:
          type:
          - number
          - 'null'
          description: Rows beyond Huber's threshold.
        standard_errors:
          type: string
          enum:
          - classical
          - hc0
          - hc1
          - hc2
          - hc3
          - hac
          - cluster
          description: How they were estimated.
        confidence:
          type: number
        coefficients:
          type: array
          items:
            $ref: '#/components/schemas/CoefficientTest'
        intercept:
          $ref: '#/components/schemas/CoefficientTest'
      required:
      - adjusted_r_squared
      - aic
      - bic
      - coefficients
      - confidence
      - degrees_of_freedom
      - durbin_watson
      - f_p_value
      - f_statistic
      - intercept
      - log_likelihood
      - max_abs_residual
      - outliers
      - r_squared
      - residual_sd
      - scale
      - standard_errors
      additionalProperties: false
    Holdout:
      type: object
      properties:
        rows:
          type: integer
          description: Held-out rows that have a prediction.
        rmse:
          type:
          - number
          - 'null'
          description: In y's own units.
        mae:
          type:
          - number
          - 'null'
          description: In y's own units.
        r_squared:
          type:
          - number
          - 'null'
          description: About the held-out mean.
        coverage:
          type:
          - number
          - 'null'
          description: The share within their prediction intervals.
      required:
      - coverage
      - mae
      - r_squared
      - rmse
      - rows
      additionalProperties: false
    FitWarning:
      type: object
      properties:
        code:
          type: string
          enum:
          - not_converged
          - unstable_learning_rate
          - unresolved
          - outlier
          - rank_deficient
          - no_degrees_of_freedom
          - zero_scale
          - ill_conditioned
          - rows_dropped
          - autocorrelated_residuals
          description: What happened.
        message:
          type: string
      required:
      - code
      - message
      additionalProperties: false
    FitResult:
      type: object
      properties:
        usable:
          type: boolean
          description: The descent agrees with the unique exact solution.
        rows:
          type: integer
        rows_dropped:
          type: integer
        iterations:
          type: integer
        loss:
          type:
          - number
          - 'null'
        gradient_norm:
          type:
          - number
          - 'null'
        feature_names:
          type: array
          description: One for each coefficient.
          items:
            type: string
        units:
          type: object
          description: For columns of dates.
          additionalProperties:
            type: string
        baselines:
          type: object
          description: The level each category is against.
          additionalProperties:
            type: string
        coefficients:
          type:
          - array
          - 'null'
          description: Where the descent stopped; null if it diverged.
          items:
            type:
            - number
            - 'null'
        intercept:
          type:
          - number
          - 'null'
        stop_reason:
          type: string
          enum:
          - converged
          - max_iterations
          - diverged
          - stalled
          - time_limit
          description: Why the descent ended.
        penalty:
          $ref: '#/components/schemas/Penalty'
        at_bounds:
          type: array
          description: The coefficients that rest on a bound.
          items:
            type: string
        descent:
          $ref: '#/components/schemas/Descent'
        exact:
          $ref: '#/components/schemas/Exact'
        comparison:
          $ref: '#/components/schemas/Comparison'
        statistics:
          description: These describe the exact solution.
          $ref: '#/components/schemas/Statistics'
        holdout:
          description: null unless rows were held out.
          anyOf:
          - $ref: '#/components/schemas/Holdout'
          - type: 'null'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/FitWarning'
      required:
      - at_bounds
      - baselines
      - coefficients
      - comparison
      - descent
      - exact
      - feature_names
      - gradient_norm
      - holdout
      - intercept
      - iterations
      - loss
      - penalty
      - rows
      - rows_dropped
      - statistics
      - stop_reason
      - units
      - usable
      - warnings
      additionalProperties: false
    FitJob:
      type: object
      properties:
        id:
          type: string
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - canceled
          description: The last three never change.
        label:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
        started_at:
          type:
          - string
          - 'null'
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
          description: Set when the job ends, unless `ttl` is 0.
        ttl:
          type: integer
          description: Seconds for which it is kept; 0 is until it is deleted.
        dataset:
          type:
          - string
          - 'null'
          description: The stored dataset that it fits.
        formula:
          type:
          - string
          - 'null'
          description: As it was sent.
        options:
          description: With the defaults filled in.
          $ref: '#/components/schemas/OptionsInUse'
        webhook:
          description: null without a `webhook_url`.
          anyOf:
          - $ref: '#/components/schemas/Webhook'
          - type: 'null'
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        kind:
          type: string
          enum:
          - fit
          description: One dataset.
        progress:
          $ref: '#/components/schemas/FitProgress'
        result:
          anyOf:
          - $ref: '#/components/schemas/FitResult'
          - type: 'null'
      required:
      - created_at
      - dataset
      - error
      - expires_at
      - finished_at
      - formula
      - id
      - kind
      - label
      - options
      - progress
      - result
      - started_at
      - status
      - ttl
      - webhook
      additionalProperties: false
    BatchProgress:
      type: object
      properties:
        total:
          type: integer
        succeeded:
          type: integer
        failed:
          type: integer
        fraction:
          type: number
      required:
      - failed
      - fraction
      - succeeded
      - total
      additionalProperties: false
    BatchResult:
      type: object
      properties:
        feature_names:
          type: array
          description: One for each coefficient.
          items:
            type: string
        units:
          type: object
          description: For columns of dates.
          additionalProperties:
            type: string
        total:
          type: integer
        succeeded:
          type: integer
        failed:
          type: integer
        usable:
          type: integer
        stop_reasons:
          type: object
          additionalProperties:
            type: integer
      required:
      - failed
      - feature_names
      - stop_reasons
      - succeeded
      - total
      - units
      - usable
      additionalProperties: false
    BatchJob:
      type: object
      properties:
        id:
          type: string
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - canceled
          description: The last three never change.
        label:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
        started_at:
          type:
          - string
          - 'null'
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
          description: Set when the job ends, unless `ttl` is 0.
        ttl:
          type: integer
          description: Seconds for which it is kept; 0 is until it is deleted.
        dataset:
          type:
          - string
          - 'null'
          description: The stored dataset that it fits.
        formula:
          type:
          - string
          - 'null'
          description: As it was sent.
        options:
          description: With the defaults filled in.
          $ref: '#/components/schemas/OptionsInUse'
        webhook:
          description: null without a `webhook_url`.
          anyOf:
          - $ref: '#/components/schemas/Webhook'
          - type: 'null'
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        kind:
          type: string
          enum:
          - batch
          description: Many datasets.
        progress:
          $ref: '#/components/schemas/BatchProgress'
        result:
          anyOf:
          - $ref: '#/components/schemas/BatchResult'
          - type: 'null'
      required:
      - created_at
      - dataset
      - error
      - expires_at
      - finished_at
      - formula
      - id
      - kind
      - label
      - options
      - progress
      - result
      - started_at
      - status
      - ttl
      - webhook
      additionalProperties: false
    Predictions:
      type: object
      properties:
        predictions:
          type:
          - array
          - 'null'
          items:
            type:
            - number
            - 'null'
        confidence_intervals:
          type:
          - array
          - 'null'
          description: For the mean.
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        prediction_intervals:
          type:
          - array
          - 'null'
          description: For one new y.
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        extrapolated:
          type:
          - array
          - 'null'
          description: A feature is outside its fitted range.
          items:
            type: boolean
        errors:
          type:
          - array
          - 'null'
          description: 'For each point, null or why it has no prediction: `undetermined`.'
          items:
            type:
            - string
            - 'null'
      required:
      - confidence_intervals
      - errors
      - extrapolated
      - prediction_intervals
      - predictions
      additionalProperties: false
    ItemPredictions:
      type: object
      properties:
        predictions:
          type:
          - array
          - 'null'
          items:
            type:
            - number
            - 'null'
        confidence_intervals:
          type:
          - array
          - 'null'
          description: For the mean.
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        prediction_intervals:
          type:
          - array
          - 'null'
          description: For one new y.
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        extrapolated:
          type:
          - array
          - 'null'
          description: A feature is outside its fitted range.
          items:
            type: boolean
        errors:
          type:
          - array
          - 'null'
          description: 'For each point, null or why it has no prediction: `undetermined`.'
          items:
            type:
            - string
            - 'null'
        key:
          type: string
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
      required:
      - confidence_intervals
      - error
      - errors
      - extrapolated
      - key
      - prediction_intervals
      - predictions
      additionalProperties: false
    BatchPredictions:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/ItemPredictions'
      required:
      - items
      additionalProperties: false
    FieldError:
      type: object
      properties:
        pointer:
          type: string
          description: A JSON Pointer to the field, or to the parameter's name.
        detail:
          type: string
      required:
      - detail
      - pointer
      additionalProperties: false
    Problem:
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        detail:
          type: string
        errors:
          type: array
          description: The first 20 bad fields.
          items:
            $ref: '#/components/schemas/FieldError'
      required:
      - detail
      - status
      - title
      - type
      additionalProperties: false
    Job:
      oneOf:
      - $ref: '#/components/schemas/FitJob'
      - $ref: '#/components/schemas/BatchJob'
      discriminator:
        propertyName: kind
        mapping:
          fit: '#/components/schemas/FitJob'
          batch: '#/components/schemas/BatchJob'
    FitRequest:
      type: object
      properties:
        method:
          type: string
          enum:
          - gradient_descent
          - sequential
          - momentum
          - line_search
          - conjugate_gradient
          description: By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`.
        learning_rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: For fixed-step methods. By default chosen from the Hessian's spectrum.
        momentum:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: For the momentum method. By default chosen from the spectrum.
        standardize:
          type: boolean
          description: Descend on centred, scaled features. True unless `learning_rate` is given.
        max_iterations:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: The most steps to take; 100,000 by default.
        tolerance:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: Stop at this gradient norm. By default the rule is free of scale.
        time_limit:
          type: number
          minimum: 0.0
          description: Seconds of descent for each dataset; 600 by default.
        initial_coefficients:
          type:
          - array
          - 'null'
          description: Where to start, in your units; else zeros.
          items:
            type: number
        initial_intercept:
          type: number
          description: Where to start, in your units; else zero.
        fit_intercept:
          type: boolean
          description: False holds the intercept at 0.
        l1:
          type:
          - number
          - string
          description: The lasso penalty, or `auto` to cross-validate it.
        l2:
          type:
          - number
          - string
          description: The ridge penalty, or `auto` to cross-validate it.
        folds:
          type: integer
          minimum: 2
          maximum: 1000
          description: For a penalty that is `auto`; 5 by default.
        penalty_units:
          type: string
          enum:
          - data
          - sd
          description: '`sd` penalises each coefficient times its feature''s standard deviation. By default
            `data`, or `sd` with `auto`.'
        bounds:
          type:
          - array
          - 'null'
          description: Limits on coefficients, such as `price <= 0`. `*` is all but the intercept.
          items:
            type: string
            maxLength: 1000
        objective:
          type: string
          enum:
          - squared
          - huber
          description: '`huber` resists outliers in y; else `squared`.'
        huber_threshold:
          type: number
          minimum: 1.0
          maximum: 1000000.0
          description: The residual, over the scale, at which `huber` turns linear; 1.35 by default.
        degree:
          type: integer
          minimum: 1
          maximum: 500
          description: Fit powers 1 to this of each feature.
        missing:
          type: string
          enum:
          - drop
          - reject
          description: What to do with a row that lacks a value; else `drop`.
        confidence:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The level of intervals; 0.95 by default.
        standard_errors:
          type: string
          enum:
          - classical
          - hc0
          - hc1
          - hc2
          - hc3
          - hac
          - cluster
          description: How to estimate them. By default `classical`, `hc3` for `huber`, or `cluster` given
            a cluster column.
        hac_lags:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2000
          description: For `hac` errors. By default 4 (rows / 100)^(2/9).
        holdout:
          type:
          - number
          - string
          - 'null'
          description: 'Rows to test the fit on instead: a fraction from the end, or a boolean column.'
        webhook_url:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Gets the ended job as a Standard Webhooks event.
        label:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Your own text, echoed in the job.
        ttl:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
          description: Seconds to keep the job after it ends; 0 keeps it until it is deleted.
        feature_names:
          type:
          - array
          - 'null'
          description: By default `x`, or `x1`, `x2` and so on.
          items:
            type: string
            minLength: 1
            maxLength: 1000
        x:
          type: array
          items:
            anyOf:
            - type:
              - number
              - 'null'
            - type: array
              items:
                type:
                - number
                - 'null'
          description: A number, or a row of features, for each y.
        y:
          type: array
          items:
            type:
            - number
            - 'null'
          description: What is to be predicted. null marks a missing value.
        weights:
          type:
          - array
          - 'null'
          items:
            type:
            - number
            - 'null'
          description: One for each y. A row of weight 0 is absent.
      required:
      - x
      - y
      additionalProperties: false
    TableFitRequest:
      type: object
      properties:
        method:
          type: string
          enum:
          - gradient_descent
          - sequential
          - momentum
          - line_search
          - conjugate_gradient
          description: By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`.
        learning_rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: For fixed-step methods. By default chosen from the Hessian's spectrum.
        momentum:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: For the momentum method. By default chosen from the spectrum.
        standardize:
          type: boolean
          description: Descend on centred, scaled features. True unless `learning_rate` is given.
        max_iterations:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: The most steps to take; 100,000 by default.
        tolerance:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: Stop at this gradient norm. By default the rule is free of scale.
        time_limit:
          type: number
          minimum: 0.0
          description: Seconds of descent for each dataset; 600 by default.
        initial_coefficients:
          type:
          - array
          - 'null'
          description: Where to start, in your units; else zeros.
          items:
            type: number
        initial_intercept:
          type: number
          description: Where to start, in your units; else zero.
        fit_intercept:
          type: boolean
          description: False holds the intercept at 0.
        l1:
          type:
          - number
          - string
          description: The lasso penalty, or `auto` to cross-validate it.
        l2:
          type:
          - number
          - string
          description: The ridge penalty, or `auto` to cross-validate it.
        folds:
          type: integer
          minimum: 2
          maximum: 1000
          description: For a penalty that is `auto`; 5 by default.
        penalty_units:
          type: string
          enum:
          - data
          - sd
          description: '`sd` penalises each coefficient times its feature''s standard deviation. By default
            `data`, or `sd` with `auto`.'
        bounds:
          type:
          - array
          - 'null'
          description: Limits on coefficients, such as `price <= 0`. `*` is all but the intercept.
          items:
            type: string
            maxLength: 1000
        objective:
          type: string
          enum:
          - squared
          - huber
          description: '`huber` resists outliers in y; else `squared`.'
        huber_threshold:
          type: number
          minimum: 1.0
          maximum: 1000000.0
          description: The residual, over the scale, at which `huber` turns linear; 1.35 by default.
        degree:
          type: integer
          minimum: 1
          maximum: 500
          description: Fit powers 1 to this of each feature.
        missing:
          type: string
          enum:
          - drop
          - reject
          description: What to do with a row that lacks a value; else `drop`.
        confidence:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The level of intervals; 0.95 by default.
        standard_errors:
          type: string
          enum:
          - classical
          - hc0
          - hc1
          - hc2
          - hc3
          - hac
          - cluster
          description: How to estimate them. By default `classical`, `hc3` for `huber`, or `cluster` given
            a cluster column.
        hac_lags:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2000
          description: For `hac` errors. By default 4 (rows / 100)^(2/9).
        holdout:
          type:
          - number
          - string
          - 'null'
          description: 'Rows to test the fit on instead: a fraction from the end, or a boolean column.'
        webhook_url:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Gets the ended job as a Standard Webhooks event.
        label:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Your own text, echoed in the job.
        ttl:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
          description: Seconds to keep the job after it ends; 0 keeps it until it is deleted.
        data:
          description: 'A table: an object of columns, or a list of records. A cell is a number, a boolean,
            text, an ISO date or null.'
          type:
          - object
          - array
        dataset:
          type: string
          maxLength: 1000
          description: The ID of a stored dataset, in place of `data`.
        formula:
          type:
          - string
          - 'null'
          maxLength: 20000
          description: The model, such as `log(units) ~ log(price) + C(store)`, in place of `y` and `x`.
        x:
          type:
          - array
          - 'null'
          description: Feature columns; `*` is every other column. Optional if there is just one.
          items:
            type: string
            minLength: 1
            maxLength: 1000
        y:
          type:
          - string
          - 'null'
          minLength: 1
          maxLength: 1000
          description: The column to predict, unless there is a formula.
        weights:
          type:
          - string
          - 'null'
          minLength: 1
          maxLength: 1000
          description: A column of weights.
        cluster:
          type:
          - string
          - 'null'
          minLength: 1
          maxLength: 1000
          description: A column whose cells group the rows, for clustered standard errors.
        decimal:
          type:
          - string
          - 'null'
          enum:
          - .
          - ','
          - null
          description: The decimal mark. By default detected.
        thousands:
          type:
          - string
          - 'null'
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
          - null
          description: The mark between thousands. By default detected.
        date_format:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        max_rows:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000000
          description: How many rows of data the table has.
        missing_values:
          type:
          - array
          - 'null'
          description: More spellings of a missing value. In a category they replace `NA`.
          items:
            type: string
            maxLength: 1000
      additionalProperties: false
    BatchRequest:
      type: object
      properties:
        method:
          type: string
          enum:
          - gradient_descent
          - sequential
          - momentum
          - line_search
          - conjugate_gradient
          description: By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`.
        learning_rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: For fixed-step methods. By default chosen from the Hessian's spectrum.
        momentum:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: For the momentum method. By default chosen from the spectrum.
        standardize:
          type: boolean
          description: Descend on centred, scaled features. True unless `learning_rate` is given.
        max_iterations:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: The most steps to take; 100,000 by default.
        tolerance:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: Stop at this gradient norm. By default the rule is free of scale.
        time_limit:
          type: number
          minimum: 0.0
          description: Seconds of descent for each dataset; 600 by default.
        initial_coefficients:
          type:
          - array
          - 'null'
          description: Where to start, in your units; else zeros.
          items:
            type: number
        initial_intercept:
          type: number
          description: Where to start, in your units; else zero.
        fit_intercept:
          type: boolean
          description: False holds the intercept at 0.
        l1:
          type:
          - number
          - string
          description: The lasso penalty, or `auto` to cross-validate it.
        l2:
          type:
          - number
          - string
          description: The ridge penalty, or `auto` to cross-validate it.
        folds:
          type: integer
          minimum: 2
          maximum: 1000
          description: For a penalty that is `auto`; 5 by default.
        penalty_units:
          type: string
          enum:
          - data
          - sd
          description: '`sd` penalises each coefficient times its feature''s standard deviation. By default
            `data`, or `sd` with `auto`.'
        bounds:
          type:
          - array
          - 'null'
          description: Limits on coefficients, such as `price <= 0`. `*` is all but the intercept.
          items:
            type: string
            maxLength: 1000
        objective:
          type: string
          enum:
          - squared
          - huber
          description: '`huber` resists outliers in y; else `squared`.'
        huber_threshold:
          type: number
          minimum: 1.0
          maximum: 1000000.0
          description: The residual, over the scale, at which `huber` turns linear; 1.35 by default.
        degree:
          type: integer
          minimum: 1
          maximum: 500
          description: Fit powers 1 to this of each feature.
        missing:
          type: string
          enum:
          - drop
          - reject
          description: What to do with a row that lacks a value; else `drop`.
        confidence:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The level of intervals; 0.95 by default.
        standard_errors:
          type: string
          enum:
          - classical
          - hc0
          - hc1
          - hc2
          - hc3
          - hac
          - cluster
          description: How to estimate them. By default `classical`, `hc3` for `huber`, or `cluster` given
            a cluster column.
        hac_lags:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2000
          description: For `hac` errors. By default 4 (rows / 100)^(2/9).
        holdout:
          type:
          - number
          - string
          - 'null'
          description: 'Rows to test the fit on instead: a fraction from the end, or a boolean column.'
        webhook_url:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Gets the ended job as a Standard Webhooks event.
        label:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Your own text, echoed in the job.
        ttl:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
          description: Seconds to keep the job after it ends; 0 keeps it until it is deleted.
        feature_names:
          type:
          - array
          - 'null'
          description: By default `x`, or `x1`, `x2` and so on.
          items:
            type: string
            minLength: 1
            maxLength: 1000
        datasets:
          type: array
          items:
            $ref: '#/components/schemas/Dataset'
          description: One dataset's trouble fails that item alone.
      required:
      - datasets
      additionalProperties: false
    TableBatchRequest:
      type: object
      properties:
        method:
          type: string
          enum:
          - gradient_descent
          - sequential
          - momentum
          - line_search
          - conjugate_gradient
          description: By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`.
        learning_rate:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: For fixed-step methods. By default chosen from the Hessian's spectrum.
        momentum:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: For the momentum method. By default chosen from the spectrum.
        standardize:
          type: boolean
          description: Descend on centred, scaled features. True unless `learning_rate` is given.
        max_iterations:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: The most steps to take; 100,000 by default.
        tolerance:
          type:
          - number
          - 'null'
          minimum: 0.0
          description: Stop at this gradient norm. By default the rule is free of scale.
        time_limit:
          type: number
          minimum: 0.0
          description: Seconds of descent for each dataset; 600 by default.
        initial_coefficients:
          type:
          - array
          - 'null'
          description: Where to start, in your units; else zeros.
          items:
            type: number
        initial_intercept:
          type: number
          description: Where to start, in your units; else zero.
        fit_intercept:
          type: boolean
          description: False holds the intercept at 0.
        l1:
          type:
          - number
          - string
          description: The lasso penalty, or `auto` to cross-validate it.
        l2:
          type:
          - number
          - string
          description: The ridge penalty, or `auto` to cross-validate it.
        folds:
          type: integer
          minimum: 2
          maximum: 1000
          description: For a penalty that is `auto`; 5 by default.
        penalty_units:
          type: string
          enum:
          - data
          - sd
          description: '`sd` penalises each coefficient times its feature''s standard deviation. By default
            `data`, or `sd` with `auto`.'
        bounds:
          type:
          - array
          - 'null'
          description: Limits on coefficients, such as `price <= 0`. `*` is all but the intercept.
          items:
            type: string
            maxLength: 1000
        objective:
          type: string
          enum:
          - squared
          - huber
          description: '`huber` resists outliers in y; else `squared`.'
        huber_threshold:
          type: number
          minimum: 1.0
          maximum: 1000000.0
          description: The residual, over the scale, at which `huber` turns linear; 1.35 by default.
        degree:
          type: integer
          minimum: 1
          maximum: 500
          description: Fit powers 1 to this of each feature.
        missing:
          type: string
          enum:
          - drop
          - reject
          description: What to do with a row that lacks a value; else `drop`.
        confidence:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The level of intervals; 0.95 by default.
        standard_errors:
          type: string
          enum:
          - classical
          - hc0
          - hc1
          - hc2
          - hc3
          - hac
          - cluster
          description: How to estimate them. By default `classical`, `hc3` for `huber`, or `cluster` given
            a cluster column.
        hac_lags:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 2000
          description: For `hac` errors. By default 4 (rows / 100)^(2/9).
        holdout:
          type:
          - number
          - string
          - 'null'
          description: 'Rows to test the fit on instead: a fraction from the end, or a boolean column.'
        webhook_url:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Gets the ended job as a Standard Webhooks event.
        label:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Your own text, echoed in the job.
        ttl:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
          description: Seconds to keep the job after it ends; 0 keeps it until it is deleted.
        data:
          description: 'A table: an object of columns, or a list of records. A cell is a number, a boolean,
            text, an ISO date or null.'
          type:
          - object
          - array
        dataset:
          type: string
          maxLength: 1000
          description: The ID of a stored dataset, in place of `data`.
        formula:
          type:
          - string
          - 'null'
          maxLength: 20000
          description: The model, such as `log(units) ~ log(price) + C(store)`, in place of `y` and `x`.
        x:
          type:
          - array
          - 'null'
          description: Feature columns; `*` is every other column. Optional if there is just one.
          items:
            type: string
            minLength: 1
            maxLength: 1000
        y:
          type:
          - string
          - 'null'
          minLength: 1
          maxLength: 1000
          description: The column to predict, unless there is a formula.
        weights:
          type:
          - string
          - 'null'
          minLength: 1
          maxLength: 1000
          description: A column of weights.
        cluster:
          type:
          - string
          - 'null'
          minLength: 1
          maxLength: 1000
          description: A column whose cells group the rows, for clustered standard errors.
        decimal:
          type:
          - string
          - 'null'
          enum:
          - .
          - ','
          - null
          description: The decimal mark. By default detected.
        thousands:
          type:
          - string
          - 'null'
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
          - null
          description: The mark between thousands. By default detected.
        date_format:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        max_rows:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000000
          description: How many rows of data the table has.
        missing_values:
          type:
          - array
          - 'null'
          description: More spellings of a missing value. In a category they replace `NA`.
          items:
            type: string
            maxLength: 1000
        group_by:
          type:
          - array
          - 'null'
          description: The columns whose cells tell a batch's datasets apart.
          items:
            type: string
            minLength: 1
            maxLength: 1000
      additionalProperties: false
    UploadRequest:
      type: object
      properties:
        data:
          description: 'A table: an object of columns, or a list of records. A cell is a number, a boolean,
            text, an ISO date or null.'
          type:
          - object
          - array
        decimal:
          type:
          - string
          - 'null'
          enum:
          - .
          - ','
          - null
          description: The decimal mark. By default detected.
        thousands:
          type:
          - string
          - 'null'
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
          - null
          description: The mark between thousands. By default detected.
        date_format:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        max_rows:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000000
          description: How many rows of data the table has.
        missing_values:
          type:
          - array
          - 'null'
          description: More spellings of a missing value. In a category they replace `NA`.
          items:
            type: string
            maxLength: 1000
        label:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: Your own text, echoed in the dataset.
        ttl:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
          description: Seconds to keep it after its last upload; 0 keeps it until it is deleted.
      required:
      - data
      additionalProperties: false
    StoredColumn:
      type: object
      properties:
        name:
          type: string
        type:
          type: string
          description: What its first cells hold. A fit judges every cell.
          enum:
          - number
          - boolean
          - date
          - text
        missing:
          type: integer
      required:
      - missing
      - name
      - type
      additionalProperties: false
    StoredDataset:
      type: object
      properties:
        id:
          type: string
        label:
          type:
          - string
          - 'null'
        rows:
          type: integer
        columns:
          type: array
          items:
            $ref: '#/components/schemas/StoredColumn'
        bytes:
          type: integer
          description: What its rows take in storage.
        created_at:
          type: string
          format: date-time
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - bytes
      - columns
      - created_at
      - expires_at
      - id
      - label
      - rows
      additionalProperties: false
    AppendRequest:
      type: object
      properties:
        data:
          description: 'A table: an object of columns, or a list of records. A cell is a number, a boolean,
            text, an ISO date or null.'
          type:
          - object
          - array
        decimal:
          type:
          - string
          - 'null'
          enum:
          - .
          - ','
          - null
          description: The decimal mark. By default detected.
        thousands:
          type:
          - string
          - 'null'
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
          - null
          description: The mark between thousands. By default detected.
        date_format:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        max_rows:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000000
          description: How many rows of data the table has.
        missing_values:
          type:
          - array
          - 'null'
          description: More spellings of a missing value. In a category they replace `NA`.
          items:
            type: string
            maxLength: 1000
      required:
      - data
      additionalProperties: false
    StoredDatasetPage:
      type: object
      properties:
        next_cursor:
          type:
          - string
          - 'null'
          description: null on the last page.
        items:
          type: array
          items:
            $ref: '#/components/schemas/StoredDataset'
      required:
      - items
      - next_cursor
      additionalProperties: false
    Changes:
      type: object
      properties:
        label:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: The new label, or null for none.
        ttl:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 4294967296
          description: Seconds to keep it from now, or from its end if it is an unfinished job. 0 keeps
            it until it is deleted, and null is the server's default.
      additionalProperties: false
    JobPage:
      type: object
      properties:
        next_cursor:
          type:
          - string
          - 'null'
          description: null on the last page.
        items:
          type: array
          items:
            allOf:
            - $ref: '#/components/schemas/Job'
      required:
      - items
      - next_cursor
      additionalProperties: false
    Iterate:
      type: object
      properties:
        iteration:
          type: integer
        loss:
          type:
          - number
          - 'null'
        gradient_norm:
          type:
          - number
          - 'null'
        coefficients:
          type: array
          items:
            type:
            - number
            - 'null'
        intercept:
          type:
          - number
          - 'null'
      required:
      - coefficients
      - gradient_norm
      - intercept
      - iteration
      - loss
      additionalProperties: false
    History:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Iterate'
      required:
      - items
      additionalProperties: false
    PathPoint:
      type: object
      properties:
        penalty:
          type:
          - number
          - 'null'
        error:
          type:
          - number
          - 'null'
          description: The mean over the folds of the held-out mean squared error.
        error_se:
          type:
          - number
          - 'null'
          description: That mean's standard error.
        coefficients:
          type: array
          description: Fitted to all the rows.
          items:
            type:
            - number
            - 'null'
        intercept:
          type:
          - number
          - 'null'
      required:
      - coefficients
      - error
      - error_se
      - intercept
      - penalty
      additionalProperties: false
    PenaltyPath:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/PathPoint'
      required:
      - items
      additionalProperties: false
    Item:
      type: object
      properties:
        key:
          type: string
        status:
          type: string
          enum:
          - succeeded
          - failed
          - canceled
          description: '`canceled` if the batch was, before this item.'
        result:
          anyOf:
          - $ref: '#/components/schemas/FitResult'
          - type: 'null'
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
      required:
      - error
      - key
      - result
      - status
      additionalProperties: false
    ItemPage:
      type: object
      properties:
        next_cursor:
          type:
          - string
          - 'null'
          description: null on the last page.
        items:
          type: array
          items:
            $ref: '#/components/schemas/Item'
      required:
      - items
      - next_cursor
      additionalProperties: false
    PredictRequest:
      type: object
      properties:
        x:
          type: array
          items:
            anyOf:
            - type:
              - number
              - string
              - boolean
              - 'null'
            - type: array
              items:
                type:
                - number
                - string
                - boolean
                - 'null'
          description: 'Raw features: a value, or a row of them, for each point. Dates are in ISO form.'
        weights:
          type: array
          items:
            type:
            - number
            - 'null'
          description: One for each point, for its prediction interval. By default 1.
        items:
          type: array
          items:
            $ref: '#/components/schemas/PredictItem'
          description: 'For a batch: its own `x` for each key.'
        solution:
          type: string
          default: exact
          enum:
          - exact
          - descent
          description: Which fit predicts.
      additionalProperties: false
    PredictTableRequest:
      type: object
      properties:
        data:
          description: 'A table: an object of columns, or a list of records. A cell is a number, a boolean,
            text, an ISO date or null.'
          type:
          - object
          - array
        dataset:
          type: string
          maxLength: 1000
          description: A stored dataset's ID, instead of `data`.
        format:
          type: string
          enum:
          - json
          - jsonl
          - csv
          - parquet
          description: Of the answer to a table; else `json`.
        keep:
          type:
          - array
          - 'null'
          description: More columns to copy to the answer; `*` is all.
          items:
            type: string
            minLength: 1
            maxLength: 1000
        influence:
          type: boolean
          description: Add leverage, studentized residual and Cook's distance, for rows of the fit.
        weights:
          type:
          - string
          - 'null'
          minLength: 1
          maxLength: 1000
          description: The column of weights, if it is not the fit's own.
        solution:
          type: string
          enum:
          - exact
          - descent
          description: Which fit predicts; else `exact`.
        decimal:
          type:
          - string
          - 'null'
          enum:
          - .
          - ','
          - null
          description: The decimal mark. By default detected.
        thousands:
          type:
          - string
          - 'null'
          enum:
          - ','
          - .
          - ' '
          - ''''
          - ''
          - null
          description: The mark between thousands. By default detected.
        date_format:
          type:
          - string
          - 'null'
          maxLength: 1000
          description: A strftime pattern such as `%d/%m/%Y`. By default detected.
        max_rows:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 1000000000000
          description: How many rows of data the table has.
        missing_values:
          type:
          - array
          - 'null'
          description: More spellings of a missing value. In a category they replace `NA`.
          items:
            type: string
            maxLength: 1000
      additionalProperties: false
    Covariance:
      type: object
      properties:
        names:
          type: array
          description: The coefficients, then any `intercept`.
          items:
            type: string
        matrix:
          type: array
          description: null for a coefficient that has no standard error.
          items:
            type: array
            items:
              type:
              - number
              - 'null'
      required:
      - matrix
      - names
      additionalProperties: false
    Health:
      type: object
      properties:
        status:
          type: string
      required:
      - status
      additionalProperties: false
  responses:
    Problem400:
      description: The body cannot be parsed, or the Host is not one that is answered.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem401:
      description: The API key is missing or wrong.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem403:
      description: A write from another site's page.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem404:
      description: The job or dataset is unknown, expired or another caller's.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem409:
      description: The job has no such result, or none yet.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem413:
      description: Past a limit of size.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem415:
      description: The Content-Type or Content-Encoding is not supported.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem422:
      description: A field or parameter is invalid or unknown.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem429:
      description: The caller has too many unfinished jobs. See Retry-After.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem503:
      description: Redis is away or full, or the server is busy. See Retry-After.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem507:
      description: There is no room to store the rows.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    key:
      type: http
      scheme: bearer
servers:
- url: /
